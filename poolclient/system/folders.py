"""The folders for caches, for stored state and for temporary files."""

from poolclient.system import native

cache_folder = native.folders.cache_folder
state_folder = native.folders.state_folder
service_state_folders = native.folders.service_state_folders
temporary_places = native.folders.temporary_places
allows_execution = native.folders.allows_execution
