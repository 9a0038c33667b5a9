"""What differs between two hosts, or between two dates of one."""
