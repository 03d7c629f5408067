"""Effects, a policy and facts give a verdict. No input or output happens here."""
