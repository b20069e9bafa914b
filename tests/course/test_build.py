import contextlib
import json
import os
import shutil

import pytest

import derive

LINE = 'objective = "J = sum((y_i - a x_i)^2)"\ndata = "points.csv"\n'


def minimiser(course, name):
    return json.loads(course.read(f"{name}.json"))["minimum"]["points"][0]


def test_the_index_gives_each_title_result_and_download(course, page):
    course.write("c/a b#1.toml", 'title = "<b>Bold</b>"\nobjective = "(z - 7)^2"')
    course.parabola("c/week-10/p.toml")
    course.parabola("c/week-2/p.toml")
    course.write("c/broken.toml", 'objective = "(z -"')
    assert "broken.toml:1" in course.run("build c", code=2).stderr
    page.goto((course.out / "index.html").as_uri())
    text = page.inner_text("main")
    assert text.index("week-2") < text.index("week-10")
    assert "broken.toml:1" in text
    assert "7" in page.locator("article", has_text="<b>Bold</b>").inner_text()
    assert page.locator(".files a").count() == 9
    page.click("text=<b>Bold</b>")
    assert page.inner_text("h1") == "<b>Bold</b>"


def test_workers_give_the_same_bytes_as_one_process(course):
    for centre in (1, 2, 3):
        course.parabola(f"c/p{centre}.toml", centre)
    assert "[3/3]" in course.run("build c --jobs 2").stdout
    pooled = course.files()
    shutil.rmtree(course.out)
    course.run("build c --jobs 1")
    assert course.files() == pooled


def test_an_unchanged_course_writes_nothing_and_loads_nothing_heavy(course):
    course.parabola("c/a.toml")
    course.run("build c --format html")
    times = [path.stat().st_mtime_ns for path in course.out.glob("*.html")]
    heavy = ("numpy", "msgspec", "sympy", "jinja2", "matplotlib", "bs4", "rich")
    blocked = f"import sys; sys.modules.update(dict.fromkeys({heavy}))"
    assert "1 unchanged" in course.run("build c --format html", before=blocked).stdout
    assert times == [path.stat().st_mtime_ns for path in course.out.glob("*.html")]


def test_another_version_of_a_library_builds_again(here, monkeypatch):
    here.parabola("p.toml")
    here.write("site/sympy-1.0.dist-info/METADATA", "")
    assert [str(derive.build("p.toml", formats="json")) for _ in range(2)] == ["1 built", "1 unchanged"]
    monkeypatch.syspath_prepend(here.folder / "site")
    assert str(derive.build("p.toml", formats="json")) == "1 built"


def test_a_change_is_seen_though_size_and_time_are_the_same(course):
    course.parabola("c/other.toml")
    problem, data = course.write("c/fit.toml", LINE), course.write("c/points.csv", "x,y\n1,2\n")
    course.run("build c --format json")
    for path, old, new, slope in ((data, "1,2", "1,3", 3), (problem, "- a", "+ a", -3)):
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert "1 built, 1 unchanged" in course.run("build c --format json").stdout
        assert minimiser(course, "fit") == {"a": slope}


def test_a_missing_or_altered_output_is_made_again(course):
    course.parabola("p.toml")
    course.run("build p.toml --format tex")
    whole = course.files()
    next(course.out.glob("p-figures/*")).unlink()
    (course.out / "index.html").unlink()
    course.run("build p.toml --format tex")
    assert course.files() == whole
    course.write("out/p.tex", "scribble")
    assert "kept as out/p.kept-by-derive-1.tex" in course.run("build p.toml --format tex").stderr
    assert course.files() == whole | {"p.kept-by-derive-1.tex": b"scribble"}


def test_templates_and_our_own_code_are_in_the_key(course, tmp_path):
    course.write("p.toml", 'objective = "z^2"\nomit = ["figures"]')
    for word in ("first", "second"):
        block = f'{{% extends "derive/page.html" %}}{{% block footer %}}{word} footer{{% endblock %}}'
        course.write("mine/html/page.html", block)
        course.run("build p.toml --format html --templates mine")
        assert f"{word} footer" in course.read("p.html")
    course.run("build p.toml --format html")
    assert "second footer" not in course.read("p.html")
    upgraded = "import pathlib, derive.files; derive.files.PACKAGE = pathlib.Path('mine')"
    assert "1 built" in course.run("build p.toml --format html", before=upgraded).stdout


def test_another_format_stays_only_while_it_is_right(course):
    course.parabola("p.toml")
    course.run("build p.toml --format md")
    course.run("build p.toml --format json")
    assert "1 unchanged" in course.run("build p.toml --format md,json").stdout
    course.parabola("p.toml", 5)
    course.run("build p.toml --format json")
    assert set(course.files()) == {"p.json", "index.html"}


def test_a_failure_is_remembered_and_its_old_page_is_not_offered(course):
    course.parabola("p.toml")
    course.run("build p.toml --format html")
    good = course.read("p.html")
    course.write("p.toml", 'objective = "(z -"')
    for _ in range(2):
        assert "p.toml:1" in course.run("build p.toml --format html", code=2).stderr
    course.parabola("q.toml")
    course.run("build q.toml --format json")
    assert "p.toml:1" in course.read("index.html")
    assert 'href="p.html"' not in course.read("index.html")
    assert course.read("p.html") == good
    course.parabola("p.toml")
    course.run("build p.toml --format html")
    assert "p.toml:1" not in course.read("index.html")


def test_a_page_whose_problem_changed_is_not_offered_after_another_build(course):
    course.parabola("p.toml")
    course.run("build p.toml --format html")
    course.parabola("p.toml", 5)
    course.parabola("q.toml")
    course.run("build q.toml --format json")
    assert 'href="p.html"' not in course.read("index.html")


def test_only_files_that_it_wrote_are_removed(course):
    course.parabola("c/kept.toml")
    gone = course.parabola("c/week/gone.toml")
    course.write("out/index.html", "my own page")
    course.run("build c --format md,json")
    course.write("out/week/gone.md", "edited by hand")
    course.write("out/week/notes.txt", "mine")
    gone.unlink()
    course.run("build c --format md,json")
    assert {name for name in course.files() if name.startswith("week")} == {"week/gone.md", "week/notes.txt"}
    assert course.read("index.html") == "my own page"
    assert "kept" in course.read("_index.html")
    assert "gone" not in course.read("_index.html")


@pytest.mark.parametrize(
    ("first", "second", "line"),
    [
        ("a/p.toml", "b/p.toml", "a/p.toml b/p.toml --format json"),
        ("a/P.toml", "b/p.toml", "a b --format json"),
        ("a/p-key.toml", "a/p.toml", "a --format md,json --worksheet"),
        ("a/p-fragment.toml", "a/p.toml", "a --format tex,tex-fragment,json"),
    ],
)
def test_two_problems_never_share_a_file(course, first, second, line):
    name = course.parabola(first, 1).stem
    course.parabola(second, 2)
    for _ in range(2):
        said = course.run(f"build {line}", code=2).stderr
        assert first in said and second in said
        assert minimiser(course, name) == {"z": 1}


def test_a_later_build_overwrites_no_other_problem(course):
    first = course.parabola("a/p.toml", 1)
    course.parabola("b/p.toml", 2)
    course.run("build a --format json")
    assert "a/p.toml" in course.run("build b --format json", code=2).stderr
    course.run("build b --format md", code=2)
    assert minimiser(course, "p") == {"z": 1}
    first.unlink()
    course.run("build b --format json")
    assert minimiser(course, "p") == {"z": 2}


def test_a_problem_named_index_keeps_its_page(course):
    course.parabola("c/other.toml")
    course.run("build c --format html")
    course.parabola("c/index.toml")
    course.run("build c --format html")
    assert "The derivative" in course.read("index.html")
    assert 'href="index.html"' in course.read("_index.html")
    assert "2 unchanged" in course.run("build c --format html").stdout


def test_other_tools_files_are_not_problems(course):
    course.parabola("p.toml")
    for name in ("pyproject.toml", ".git/x.toml", "out/y.toml", "env/z.toml", "env/pyvenv.cfg", ".#p.toml"):
        course.write(name, "[project]")
    (course.folder / "loop").symlink_to(course.folder)
    assert "1 built:" in course.run("build . p.toml --format json").stdout


def test_a_moved_course_is_still_unchanged(course):
    course.write("a/fit.toml", LINE)
    course.write("a/points.csv", "x,y\n1,2\n")
    course.run("build a --out a/out --format json")
    (course.folder / "a").rename(course.folder / "b")
    assert "1 unchanged" in course.run("build b --out b/out --format json").stdout


def test_a_fault_of_our_own_stops_no_other_problem(course):
    course.write("c/a.toml", 'objective = "w^2"')
    course.parabola("c/b.toml")
    broken = (
        "import derive.report.result as r; real = r.compute\n"
        "r.compute = lambda problem, *a, **k: real(problem, *a, **k) if problem.start else 1 / 0"
    )
    said = course.run("build c --format json --jobs 1", code=4, before=broken).stderr
    assert "a.toml" in said and "a fault in derive" in said
    assert minimiser(course, "b") == {"z": 2}


def test_a_proof_that_ran_out_of_time_is_tried_again(course):
    course.write("p.toml", 'objective = "x^4 - 4x"')
    hurried = "import derive.limits; derive.limits.SOLVE_SECONDS = 0.001"
    assert "warning:" in course.run("build p.toml --format json", before=hurried).stderr
    course.run("build p.toml --format json")
    assert minimiser(course, "p") == {"x": 1}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("p.toml --format htlm", "Did you mean html?"),
        ("nowhere", "cannot read"),
        ("empty", "no problem file"),
        ("p.toml --variants 0", "from 1 to"),
        ("p.toml --templates nowhere", "not a folder"),
        ("p.toml --out p.toml", "cannot write"),
    ],
)
def test_bad_arguments_name_their_cause(course, line, said):
    course.parabola("p.toml")
    (course.folder / "empty").mkdir()
    assert said in course.run(f"build {line}", code=2).stderr


def test_a_template_in_the_wrong_folder_is_refused(course):
    course.parabola("a.toml")
    course.write("own/html/page.html", '{% extends "derive/page.html" %}')
    assert "a folder named html" in course.run("build a.toml --templates own/html", code=2).stderr


def test_the_index_names_the_course_and_folds_many_variants(course, page):
    from axe_playwright_python.sync_playwright import Axe

    course.write("c/w/q.toml", f'course = "A <b>"\nobjective = "z^2"\nstart.z = 1\nvary.z = {[*range(1, 9)]}')
    for name in ("a", "w/a", "w/z", "x/a"):
        course.parabola(f"c/{name}.toml")
    course.run("build c --variants 6 --format html")
    page.goto((course.out / "index.html").as_uri())
    assert page.inner_text("h1") == "A <b>"
    assert page.locator("main > h2").all_inner_texts() == ["w", "x"]
    assert page.locator("article:visible").count() == 4
    page.click("text=w/q: 6 variants")
    assert page.locator("article:visible").count() == 10
    assert Axe().run(page).violations_count == 0


def test_data_and_templates_behind_a_link_are_in_the_key(course):
    course.write("fit.toml", LINE.replace("points", "now/points"))
    block = '{{% extends "derive/page.md" %}}{{% block footer %}}{} footer{{% endblock %}}'
    link = course.folder / "now"
    (course.folder / "md").symlink_to(course.write("shared/page.md", block.format("first")).parent)
    (course.folder / "shared/loop").symlink_to(course.folder / "shared")
    line = "build fit.toml --format md,json --templates ."
    for slope in (2, 3):
        link.unlink(missing_ok=True)
        link.symlink_to(course.write(f"year-{slope}/points.csv", f"x,y\n1,{slope}\n").parent)
        course.run(line)
        assert minimiser(course, "fit") == {"a": slope}
    assert "1 unchanged" in course.run(line).stdout
    course.write("shared/page.md", block.format("second"))
    course.run(line)
    assert "second footer" in course.read("fit.md")


def test_the_authors_file_beside_a_problem_is_not_overwritten(course):
    course.parabola("out/lecture.toml")
    notes, line = course.write("out/lecture.md", "my notes"), "build out/lecture.toml --format md"
    assert "derive did not write" in course.run(line, code=2).stderr
    assert course.read("lecture.md") == "my notes"
    notes.unlink()
    course.run(line)
    (course.out / ".derive-cache").unlink()
    course.run(line)
    course.parabola("out/lecture.toml", 5)
    course.run(line)
    assert "(z - 5)" in course.read("lecture.md")


def test_a_problem_whose_name_changed_only_in_case_is_no_rival(course):
    """The second link stands in for a file system that ignores case."""
    first = course.parabola("Quiz.toml")
    course.run("build Quiz.toml --format json")
    with contextlib.suppress(FileExistsError):
        os.link(first, course.folder / "quiz.toml")
    course.run("build quiz.toml --format json")
    assert set(course.files()) == {"quiz.json"}


def test_the_longest_name_can_be_written(course):
    course.parabola(f"{'a' * 250}.toml")
    course.run("build . --format json")
    assert minimiser(course, "a" * 250) == {"z": 2}


def test_a_huge_data_file_is_refused_unread(course):
    course.write("fit.toml", LINE)
    course.write("points.csv", "x,y\n1,2\n" * 1000)
    tiny = "import derive.limits, hashlib; derive.limits.TABLE_BYTES = 5000; real = hashlib.file_digest\n"
    tiny += "hashlib.file_digest = lambda file, kind: 1 / 0 if 'points' in file.name else real(file, kind)"
    assert "larger than the limit" in course.run("build fit.toml --format json", code=2, before=tiny).stderr


def test_the_word_vary_in_the_notes_asks_for_no_variants(course):
    course.write("c/p.toml", 'objective = "z^2"\nnotes = """Rates\nvary. Try some."""')
    assert "no problem has a [vary]" in course.run("build c --variants 2 --format json").stderr
    assert minimiser(course, "p") == {"z": 0}


def test_a_file_that_a_typst_template_reads_is_in_the_key(course):
    course.write("p.toml", 'objective = "z^2"')
    footer = '<% extends "derive/page.typ" %><% block footer %>#include "house/style.typ"<% endblock %>'
    course.write("mine/typst/page.typ", footer)
    course.write("house/style.typ", '#read("motto.txt")')
    pages = set()
    for motto in ("first", "second"):
        course.write("house/motto.txt", motto)
        course.run("build p.toml --format pdf --templates mine")
        pages.add(course.files()["p.pdf"])
    assert len(pages) == 2
