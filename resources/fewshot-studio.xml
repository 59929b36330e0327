<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-fewshot-project">
    <comment>Few-Shot Studio project</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="fewshot-studio"/>
    <glob pattern="*.fewshot"/>
  </mime-type>
</mime-info>
