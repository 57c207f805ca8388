grep -q . README.md
