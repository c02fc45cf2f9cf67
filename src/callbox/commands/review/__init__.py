"""`callbox review`: a page on which to see, hear and correct calls, and to teach the splitter."""
