"""File locks, files in memory, and the limit on open files."""

from poolclient.system import native

descriptor_limit = native.files.descriptor_limit
raise_descriptor_limit = native.files.raise_descriptor_limit
try_lock = native.files.try_lock
wait_for_lock = native.files.wait_for_lock
try_process_lock = native.files.try_process_lock
open_to_append = native.files.open_to_append
create_private = native.files.create_private
replace_file = native.files.replace_file
open_to_read = native.files.open_to_read
read_at = native.files.read_at
open_in_memory = native.files.open_in_memory
path_of = native.files.path_of
