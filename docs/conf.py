"""Sphinx settings for `make html`, which shows the notebooks as they were published."""

project = html_title = "actcomb"
extensions = ["myst_nb"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "notebooks/*.ipynb"]
nb_execution_mode = "off"
nb_render_markdown_format = "myst"
nb_code_prompt_show, nb_code_prompt_hide = "code", "code"
nb_merge_streams = True
myst_heading_anchors = 2
html_theme = "furo"
html_static_path, html_css_files = ["pages.css"], ["pages.css"]
html_extra_path = ["index.html"]
html_show_copyright = html_copy_source = False
