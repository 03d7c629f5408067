"""What a call sends off the machine or brings onto it: posts, copies, deploys, packages and hosts."""
