"""Without the corpus, the tests that need it are reported as skipped."""
import re
import sys

from support.tools import BUILD, ROOT, run


def test_each_test_that_needs_the_corpus_is_listed_as_skipped():
    files = ["test/cli/test_darshan_corpus.py", "test/cli/test_tau.py"]
    said = run(sys.executable, "-B", "-m", "pytest", "-c", "test/pytest.ini", "-vv", "-m", "corpus", *files, cwd=ROOT,
               env={"LEKHA_TEST_CORPUS": "", "LEKHA_TEST_BUILD": BUILD, "COLUMNS": 300}).stdout
    wholly_marked, partly_marked = ((ROOT / file).read_text() for file in files)
    wanted = re.findall(r"(?m)^def (test_\w+)", wholly_marked)
    wanted += re.findall(r"(?s)@pytest.mark.corpus\n.*?def (test_\w+)", partly_marked)
    skipped = re.findall(r"::(test_\w+).* SKIPPED \(needs the corpus", said)
    assert len(wanted) > 3 and set(skipped) == set(wanted)
    assert said.endswith(f"0 passed, 0 failed, {len(skipped)} skipped\n")
