"""What every form shares: it acts once, asks before it acts on a person, and loses nothing that was typed."""
