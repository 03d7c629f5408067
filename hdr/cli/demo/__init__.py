"""`hdr demo` and `hdr tutorial`: a played agent in a scratch repository, judged by the real hook."""
