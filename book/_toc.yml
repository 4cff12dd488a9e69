format: jb-book
root: intro
parts:
  - caption: What we learned
    chapters:
      - file: findings
  - caption: "Lewis et al.: filling gaps and asking questions"
    chapters:
      - file: models
      - file: imputation
      - file: acquisition
      - file: inpainting
      - file: student_answers
  - caption: "Zaffran et al.: intervals that hold"
    chapters:
      - file: oracle
      - file: theorems
      - file: masking
  - caption: Beyond the papers
    chapters:
      - file: not_random
      - file: row_attention
      - file: your_table
      - file: conclusions
      - file: questionnaire
      - file: add_your_own
  - caption: Reference
    chapters:
      - file: glossary
      - file: api
      - file: tables
      - file: files
      - file: data
      - file: reproduce
      - file: departures
      - file: speed
      - file: source
      - file: bibliography
