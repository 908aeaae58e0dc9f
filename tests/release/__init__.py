"""What the first release wrote and offered, which has to go on working.

record.py has made the folder 0.1.0 by running that release. Nothing in it is ever edited.
"""

from pathlib import Path

HERE = Path(__file__).resolve().parent
RECORDED = HERE / "0.1.0"
LAB = RECORDED / "lab"
"""The files of a node in the lab, under their paths there, and what its programs printed."""
