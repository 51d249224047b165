std = "lua54"
max_line_length = 100
max_comment_line_length = false
files["**/*_spec.lua"].std = "+busted"
