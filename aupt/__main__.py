"""``python -m aupt``"""

from aupt.cli import main

if __name__ == "__main__":
    main()
