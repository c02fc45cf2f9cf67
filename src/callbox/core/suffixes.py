"""The file suffixes that mark a recording, in a folder and in a table's names alike."""

READABLE = "wav wave bwf rf64 w64 flac mp3 ogg oga opus aif aiff aifc caf au"
# These count too, so that each is named as unreadable and not passed over.
UNREADABLE = "m4a aac wma wac w4v wv"
AUDIO_SUFFIXES = tuple(f".{name}" for name in f"{READABLE} {UNREADABLE}".split())
