"""The file suffixes that mark a recording, in a folder and in a table's names alike."""

READABLE = "wav wave bwf rf64 w64 flac mp3 ogg oga opus aif aiff aifc caf au m4a mp4 aac 3gp amr webm wma wv"
# These count too, so that each is named as unreadable and not passed over.
UNREADABLE = "wac w4v"
AUDIO_SUFFIXES = tuple(f".{name}" for name in f"{READABLE} {UNREADABLE}".split())
