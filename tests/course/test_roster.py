import csv

import pytest

import derive
from derive import InputError
from derive.course.enrolment import assign
from derive.course.roster import Student, read_roster

QUIZ = 'objective = "y = (z - h)^2"\nstart = { z = 0 }\nwhere.h = 2\nvary.h = [1, 2, 3, 4, 5, 6]\n'


@pytest.mark.parametrize(
    "saved",
    [
        "id,name\n007,Zoë North\n".encode(),
        "\ufeffStudent ID;Name\r\n007;Zoë North\r\n;\r\n".encode(),
        "First name\tSurname\tID number\rZoë\tNorth\t007\r".encode("utf-16"),
        "Autumn term\n\nID, Full name\n007, Zoë\u00a0North \n".encode("cp1252"),
        "```\nid,name\n007.0,Zoë North\n```\n".encode(),
        "Student,ID,Quiz\n    Points Possible,,10\nZoë North,007,\n".encode(),
    ],
)
def test_a_roster_is_the_same_however_it_was_saved(course, saved):
    assert read_roster(course.write("class.csv", saved)) == [Student("007", "Zoë North", "")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("North\nSouth\n", "no header"),
        ("", "no header"),
        ("name\n", "from 1 to"),
        ("name\nNorth\nnorth\n", "class.csv:3: north is on line 2 too"),
        ("id,name\n1,North, Zoë\n2,South\n", "more cells"),
        ("id,variant\na,1\nb,1\n", "variant 1 is on line 2"),
        ("id,variant\na,x\n", "not a variant"),
    ],
)
def test_a_bad_roster_names_the_cause(course, text, said):
    with pytest.raises(InputError, match=said):
        read_roster(course.write("class.csv", text))


def test_a_late_enrolment_changes_nobodys_exercise(course):
    def build(*names):
        course.write("class.csv", "\n".join(["name", *names]))
        course.run("build q.toml --roster class.csv --worksheet --format md")
        return {
            row["name"]: row["problem"] for row in csv.DictReader(course.read("q-roster.csv").splitlines())
        }

    course.write("q.toml", QUIZ)
    first = build("North", "South", "=1+1")
    assert first == {"North": "q-1.toml", "South": "q-2.toml", "'=1+1": "q-3.toml"}
    sheet = course.read("q-2-worksheet.md")
    assert "South" in sheet
    assert build("East", "=1+1", "South") == first | {"East": "q-4.toml"}
    assert course.read("q-2-worksheet.md") == sheet


@pytest.mark.parametrize(
    ("was", "now"),
    [
        (("", "Zoë North", ""), ("s1", "North, Zoe", "")),
        (("007", "", ""), ("7", "Zoë North", "")),
        (("zn", "Zoë North", "zn@example.edu"), ("20417", "Zoë West", "ZN@example.edu")),
    ],
)
def test_a_student_keeps_a_variant_when_the_roster_is_exported_another_way(was, now):
    students, left = assign([Student("new", "Kit", ""), Student(*now)], [Student(*was, variant=4)])
    assert ([each.variant for each in students], left) == ([1, 4], [])


def test_namesakes_are_not_guessed():
    earlier = [Student("", "Kit South", "", 1)]
    students, left = assign([Student("a", "Kit South", ""), Student("b", "Kit South", "")], earlier)
    assert ([each.variant for each in students], left) == ([2, 3], earlier)


def test_who_had_which_variant_is_never_lost_in_silence(course):
    problem, line = course.write("c/q.toml", QUIZ), "build c --roster class.csv --format json"
    course.write("class.csv", "name\nNorth\nSouth\n")
    course.run(line)
    course.write("class.csv", "name\nSouth\n")
    course.run(line)
    # As when another branch is checked out for a while.
    problem.rename(course.folder / "away.toml")
    course.parabola("c/other.toml")
    course.run(line)
    course.write("c/q.toml", QUIZ)
    course.run(line)
    assert "1,q-1.toml,,North,\n2,q-2.toml,,South" in course.read("q-roster.csv")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("s101,North\ns102,South", "s201,East\ns202,West"),
        ("s101,North\ns102,South", "s201,South\ns202,West"),
        ("1,North\n2,South", "1,East\n2,West"),
    ],
    ids=["apart", "namesakes", "row numbers"],
)
def test_two_sections_share_a_folder(here, first, second):
    def build(section):
        return derive.build("q.toml", roster=f"{section}.csv", formats="json", jobs=1)

    here.write("q.toml", QUIZ)
    here.write("a.csv", f"id,name\n{first}")
    here.write("b.csv", f"id,name\n{second}")
    build("a")
    handed_out = {name: content for name, content in here.files().items() if name != "q-roster.csv"}
    assert bool(build("b").warnings) == ("South" in second)
    assert here.files().items() >= handed_out.items()
    both = here.files()
    for section in "ab":
        report = build(section)
        assert (str(report), report.warnings, here.files()) == ("2 unchanged", [], both)
    for section, rows in (("a", first), ("b", second)):
        here.write(f"{section}/{rows.partition(',')[0]}.txt", "z_0 = 0")
        derive.mark_class("q.toml", section, roster=f"{section}.csv", gradebook="marks.csv")
    marks = [*csv.DictReader((here.folder / "marks.csv").read_text("utf-8-sig").splitlines())]
    assert [f"{row['id']},{row['name']}" for row in marks] == f"{first}\n{second}".split("\n")
    assert [row["variant"] for row in marks] == ["1", "2", "3", "4"]
    assert [row["verdict"] == "missing" for row in marks] == [False, True, False, True]


def test_a_class_that_is_exported_with_other_ids_is_no_new_section():
    earlier = [Student("zn", "North", "", 1), Student("ks", "South", "", 2)]
    students, others = assign([Student("20418", "South", ""), Student("20417", "North", "")], earlier)
    assert ([each.variant for each in students], others) == ([2, 1], [])


def test_a_roster_cannot_take_a_variant_from_another_section():
    with pytest.raises(InputError, match="variant 1 was given to North"):
        assign([Student("", "South", "", 1)], [Student("", "North", "", 1)])


def test_the_problem_that_sheets_were_drawn_from_is_kept_when_it_changes(here):
    def build(**options):
        return derive.build("q.toml", roster="class.csv", formats="json", jobs=1, **options).warnings

    here.write("class.csv", "name\nNorth\nSouth\n")
    here.write("q.toml", QUIZ)
    build(seed=7)
    handed_out = here.read("q-1.toml")
    here.write("q.toml", QUIZ.replace("1, 2, 3, 4, 5, 6", "7, 8"))
    (warning,) = build()
    assert "seed 7" in warning and warning.endswith("q.kept-by-derive-1.toml")
    here.write("q.toml", here.read("q.kept-by-derive-1.toml"))
    build(seed=7)
    assert here.read("q-1.toml") == handed_out
