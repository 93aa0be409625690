import sys

from bill import split

CASES = [(900, 3, [300, 300, 300]), (1000, 3, [334, 333, 333])]


def main() -> int:
    failed = False
    for cents, people, expected in CASES:
        shares = split(cents, people)
        failed |= shares != expected
        print(f"{'ok  ' if shares == expected else 'FAIL'} split({cents}, {people}) = {shares}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
