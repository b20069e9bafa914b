import csv
import json
import re
import tomllib

QUIZ = 'objective = "y = (z - h)^2"\nstart = { z = 0 }\nwhere.h = 2\nvary.h = [3, 4, 5, 6]\n'


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def working(problem_file):
    """Two iterations, worked without derive."""
    table = tomllib.loads(problem_file.read_text("utf-8"))
    z, h, rate = table["start"]["z"], table["where"]["h"], table.get("descent", {}).get("rate", 0.1)
    return "".join(f"z_{k} = {h + (z - h) * (1 - 2 * rate) ** k:.4f}\n" for k in (1, 2))


def test_the_manual_leads_from_nothing_to_a_gradebook(course, docs):
    blocks = re.findall(r"```sh\n(.*?)```", (docs / "courses.md").read_text("utf-8"), re.DOTALL)
    *making, marking = [line.removeprefix("derive ") for block in blocks[:2] for line in block.splitlines()]
    course.write("class.csv", "id,name\n" + "".join(f"s{n:04},Student {n}\n" for n in range(1, 31)))
    for line in making:
        course.run(line)
    assert len(list(course.out.glob("quiz-*-key.pdf"))) == len(list(course.out.glob("*-worksheet.pdf"))) == 30
    assert len({path.read_text().partition("\n")[2] for path in course.out.glob("*.toml")}) == 30
    handed_out = rows_of(course.out / "quiz-roster.csv")
    for row in handed_out[:28]:
        course.write(f"submissions/{row['id']}.txt", working(course.out / row["problem"]))
    course.write(
        "submissions/s0029.txt",
        working(course.out / "quiz-29.toml").replace("= ", "= 1", 1).replace("1-", "-1"),
    )
    assert "s0030" in course.run(marking, code=1).stderr
    marks = rows_of(course.folder / "marks.csv")
    assert [row["verdict"] for row in marks] == [*["correct"] * 28, "wrong", "missing"]
    assert [(row["id"], row["variant"]) for row in marks] == [
        (row["id"], row["variant"]) for row in handed_out
    ]


def test_a_copied_answer_is_wrong_and_a_stranger_is_not_marked(course):
    course.write("c/week/q.toml", QUIZ)
    course.write("class.csv", "name\nNorth\nSouth\n")
    assert "q-roster.csv" in course.run("check c/week/q.toml class.csv --roster class.csv", code=2).stderr
    course.run("build c --roster class.csv --format json")
    # A build without the roster must not lose who had what.
    course.run("build c --variants 1 --format json")
    for name in ("north", "south", "west"):
        course.write(f"in/{name}.txt", working(course.out / "week/q-1.toml"))
    for roster in ("class.csv", "out/week/q-roster.csv"):
        done = course.run(
            f"check c/week/q.toml in --roster {roster} --json --feedback back --format html", code=2
        )
        found = [(each["student"]["name"], each["verdict"]) for each in json.loads(done.stdout)["files"]]
        assert found == [("North", "correct"), ("South", "wrong"), ("", "unsure")]
        assert "west.txt" in done.stderr
    assert "--roster" in course.run("check c/week/q.toml in", code=1).stderr


def test_a_build_says_when_it_changes_what_students_were_given(course):
    course.write("class.csv", "name\nNorth\nSouth\n")
    line = "build q.toml --format json --roster class.csv"
    for text in (QUIZ, 'title = "Reworded"\n' + QUIZ):
        course.write("q.toml", text)
        assert course.run(line).stderr == ""
    assert "2 unchanged" in course.run("build q.toml --format json --variants 2").stdout
    course.write("q.toml", QUIZ.replace("3, 4, 5, 6", "7, 8, 9"))
    assert "changed for 2 of the students" in course.run(line).stderr
    assert course.run(line).stderr == ""


def test_a_student_who_enrolled_after_the_build_is_told_apart_from_a_stranger(course):
    course.write("q.toml", QUIZ)
    course.write("class.csv", "name\nNorth\n")
    course.run("build q.toml --format json --roster class.csv")
    course.write("class.csv", "name\nNorth\nSouth\n")
    for name in ("south", "west"):
        course.write(f"in/{name}.txt", "z_1 = 1")
    said = course.run("check q.toml in --roster class.csv", code=2).stderr
    assert "south.txt: South was given no variant" in said
    assert "west.txt: the file's name points to nobody" in said


def two_sections(course, first, second):
    course.write("q.toml", QUIZ)
    for name, rows in (("a", first), ("b", second)):
        course.write(f"{name}.csv", f"id,name\n{rows}")
        course.run(f"build q.toml --format json --roster {name}.csv")


def test_a_name_that_fits_a_student_in_each_section_needs_an_id(course):
    two_sections(course, "1002,North\n", "2002,North\n")
    right = working(course.out / "q-1.toml")
    path = course.write("in/North_90002_assignsubmission_file/work.txt", right)
    course.write("in/North.txt", right)
    said = course.run("check q.toml in --roster b.csv", code=2).stderr
    assert said.count("points to North (2002) or North (1002)") == 2
    path.rename(path.with_name("1002.txt"))
    (course.folder / "in/North.txt").unlink()
    assert "is taken to be North (1002)" in course.run("check q.toml in --roster b.csv").stderr


def test_marking_a_second_section_keeps_the_marks_of_the_first(course):
    two_sections(course, "1001,North\n1002,East\n", "2001,South\n")

    def mark(section, code=0):
        reports = "--gradebook g.csv --junit j.xml --feedback back --format html"
        course.run(f"check q.toml {section} --roster {section}.csv {reports}", code=code)
        return {row["id"]: row["verdict"] for row in rows_of(course.folder / "g.csv")}

    course.write("a/1001/work.txt", working(course.out / "q-1.toml"))
    course.write("b/2001/work.txt", "z_1 = 77")
    mark("a")
    page = (course.folder / "back/work-feedback.html").read_bytes()
    assert mark("b", code=1) == {"1001": "correct", "1002": "missing", "2001": "wrong"}
    course.write("b/2001/work.txt", working(course.out / "q-3.toml"))
    assert mark("b") == {"1001": "correct", "1002": "missing", "2001": "correct"}
    assert (course.folder / "j.xml").read_text().count("<testcase") == 2
    assert len(list(course.folder.glob("back/*.html"))) == 2
    assert (course.folder / "back/work-feedback.html").read_bytes() == page
    # A late file is marked alone, after the others have been put away.
    (course.folder / "a/1001/work.txt").unlink()
    course.write("a/1002/work.txt", working(course.out / "q-2.toml"))
    assert mark("a") == dict.fromkeys(["1001", "1002", "2001"], "correct")
    assert len(rows_of(course.folder / "g.csv")) == 3
