"""Finding, checking and decoding recordings."""

from callbox.audio.folder import find_recordings, name_recordings
from callbox.audio.recording import Recording, open_recording, open_recordings

__all__ = ["Recording", "find_recordings", "name_recordings", "open_recording", "open_recordings"]
