"""Three things that Nielsen's chapter 2 argues, as functions to try on any network."""
