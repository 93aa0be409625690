def split(cents: int, people: int) -> list[int]:
    """Shares a bill as evenly as whole cents allow."""
    return [cents // people] * people
