"""Follow a page of the manual, as its reader would."""

import re
import shlex
import subprocess


def blocks(page):
    """The language and text of each fenced block."""
    return re.findall(r"^```(.*?)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run(command, folder):
    """Run a command that must succeed, and give what it prints."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def prepare(page, folder, shell=False, run=run):
    """Save the blocks that start with a file's name, and join the Python ones as page.py.

    With `shell`, the page's commands are given to `run` in their turn. Returns what they printed.
    """
    script, printed = [], []
    for language, text in blocks(page):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            (folder / named[1]).write_text(text)
        elif language == "sh" and shell:
            printed += [run(shlex.split(line), folder) for line in text.splitlines()]
        elif language == "python":
            script.append(text)
    (folder / "page.py").write_text("\n".join(script))
    return "".join(printed)
