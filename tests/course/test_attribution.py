from pathlib import Path

import pytest

import derive
from derive import InputError
from derive.course.attribution import whose
from derive.course.roster import Student, read_roster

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
    assert whose(Path("/work-in", file), CLASS) == (CLASS[row], "")


@pytest.mark.parametrize(
    "file", ["quiz-1.txt", "kit-south.txt", "zoe.txt", "s2041.txt", "s20417-s20418.txt", "s20417/zn.txt"]
)
def test_a_doubtful_file_is_never_guessed(file):
    with pytest.raises(InputError, match="points to"):
        whose(Path("/work-in", file), CLASS)


ROSTERS = {
    "moodle": "First name,Last name,ID number,Email address\n"
    "Student,One,90002,one@example.edu\nStudent,Two,90001,min@example.edu\n",
    "worksheet": "Identifier,Full name,Email address\n"
    "Participant 90001,Same Name,one@example.edu\nParticipant 90002,Same Name,min@example.edu\n",
    "canvas": "Student,ID,SIS User ID,Email\n"
    '"One, Student",10232,10233,one@example.edu\n"Two, Student",10233,10232,min@example.edu\n',
    "blackboard": "Last Name,First Name,Username,Student ID,Email\n"
    "One,Student,s_one,2400117,one@example.edu\nTwo,Student,one,2400118,min@example.edu\n",
}


@pytest.mark.parametrize(
    ("roster", "file"),
    [
        ("moodle", "Student One_90001_assignsubmission_file/find_min.txt"),
        ("moodle", "Student One_90001_assignsubmission_file_/Student Two/deep/min.txt"),
        ("moodle", "Student One_90001_assignsubmission_file_find_min.txt"),
        ("moodle", "Student One_90001_assignsubmission_file/Student Two_90001_assignsubmission_file_a.txt"),
        ("worksheet", "Same Name_90001_assignsubmission_file/min.txt"),
        ("worksheet", "Participant_90001_assignsubmission_file/min.txt"),
        ("canvas", "onestudent_10232_558813_find_min.txt"),
        ("canvas", "onestudent_LATE_10232_558813_twostudent.txt"),
        ("canvas", "formername_10232_558813_min.txt"),
        ("moodle", "onestudent_7_12_find_min.txt"),
        ("blackboard", "Quiz_min_s_one_attempt_2027-01-01-10-00-00_with Student Two.txt"),
    ],
)
def test_what_the_course_system_wrote_decides_and_a_conflict_is_told(course, roster, file):
    students = read_roster(course.write("class.csv", ROSTERS[roster]))
    student, doubt = whose(Path("/in", file), students)
    assert student.email == "one@example.edu"
    assert f"the rest of the name points to {students[1].label}" in doubt


@pytest.mark.parametrize(
    ("roster", "file", "said"),
    [
        ("moodle", "Min Stranger_90009_assignsubmission_file/min.txt", "nobody"),
        ("worksheet", "Same Name_90009_assignsubmission_file/min.txt", "nobody"),
        ("canvas", "studenttest_10999_558813_min.txt", "nobody"),
        ("canvas", "anon_x7Gk2_558813_min.txt", "nobody"),
        ("canvas", "onestudent_10233_558813_work.txt", "number points to Two.*but.*points to One"),
        ("blackboard", "Quiz_guest_attempt_2027-01-01-10-00-00_min.txt", "nobody"),
    ],
)
def test_the_students_own_part_never_stands_in(course, roster, file, said):
    with pytest.raises(InputError, match=said):
        whose(Path("/in", file), read_roster(course.write("class.csv", ROSTERS[roster])))


@pytest.mark.parametrize("file", ["hw_1_2_s20417.txt", "term_2027_100_a/s20417.txt"])
def test_a_name_with_numbers_in_it_need_not_be_canvass(file):
    assert whose(Path("/in", file), CLASS) == (CLASS[1], "")


def test_a_middle_name_that_the_roster_lacks_is_told():
    student, doubt = whose(Path("/in/Ray Kit O’East_7_assignsubmission_file/a.txt"), CLASS)
    assert student == CLASS[4] and "taken to be" in doubt


def test_the_rosters_own_identifiers_reach_the_marking(here):
    here.write("q.toml", 'objective = "z^2"\nstart.z = 1\nvary.z = [1, 2, 3]')
    here.write("class.csv", ROSTERS["blackboard"])
    here.write("in/Quiz_one_attempt_2027-01-01-10-00-00_2400117.txt", "z_1 = 0.8")
    derive.build("q.toml", roster="class.csv", formats="json", jobs=1)
    marks = derive.mark_class("q.toml", "in", roster="class.csv")
    assert marks.files[0].student["id"] == "2400118"
    assert "Quiz_one is taken to be Student Two" in marks.warnings[0]
