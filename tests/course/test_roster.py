import csv
from pathlib import Path

import pytest

from derive import InputError
from derive.course.roster import Student, assign, read_roster, whose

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
    assert build("North", "South", "=1+1") == {"North": "q-1.toml", "South": "q-2.toml", "'=1+1": "q-3.toml"}
    sheet = course.read("q-2-worksheet.md")
    assert "South" in sheet
    assert build("East", "=1+1", "South") == {"East": "q-4.toml", "South": "q-2.toml", "'=1+1": "q-3.toml"}
    assert course.read("q-2-worksheet.md") == sheet
    assert "q-1.toml" not in course.files()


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
    assert "North had 1" in course.run(line).stderr
    # As when another branch is checked out for a while.
    problem.rename(course.folder / "away.toml")
    course.parabola("c/other.toml")
    course.run(line)
    course.write("c/q.toml", QUIZ)
    course.run(line)
    assert "2,q-2.toml,,South" in course.read("q-roster.csv")


CLASS = [
    Student("1", "Zoë North", "zn@example.edu"),
    Student("s20417", "Zoë North West", ""),
    Student("s20418", "South, Kit", ""),
    Student("s20419", "South, Kit", ""),
    Student("", "Ray O’East", ""),
]


@pytest.mark.parametrize(
    ("file", "row"),
    [
        ("1.txt", 0),
        ("zn.txt", 0),
        ("zoe-north.txt", 0),
        ("northzoe_88123_5541_quiz.txt", 0),
        ("Zoë North West_31_assignsubmission_file_/quiz 1.txt", 1),
        ("quiz-1-S20418.md", 2),
        ("kit south s20419.txt", 3),
        ("ray_oeast.txt", 4),
        ("ray.txt", 4),
    ],
)
def test_a_file_finds_its_student(file, row):
    assert whose(Path("/work-in", file), CLASS) == CLASS[row]


@pytest.mark.parametrize("file", ["quiz-1.txt", "kit-south.txt", "zoe.txt", "s2041.txt", "s20417-s20418.txt"])
def test_a_doubtful_file_is_never_guessed(file):
    with pytest.raises(InputError, match="points to"):
        whose(Path("/work-in", file), CLASS)
