# Kaggle's heart.csv, of 303 or 1,025 rows: the Cleveland table with other codes, where target 1 means healthy.
extends: builtin:heart
hint: "This mapping is for Kaggle's heart.csv. For UCI's codes use mapping: builtin:heart."
outcome: {column: target, aliases: [output], positive: [0], negative: [1]}
headerless: null
columns:
  cp:
    values:
      typical angina: {spellings: [3]}
      atypical angina: {spellings: [1]}
      non-anginal pain: {spellings: [2]}
      asymptomatic: {spellings: [0]}
  restecg:
    values:
      normal: {spellings: [1]}
      ST-T wave abnormality: {spellings: [2]}
      left ventricular hypertrophy: {spellings: [0]}
  slope:
    values:
      upsloping: {spellings: [2]}
      flat: {spellings: [1]}
      downsloping: {spellings: [0]}
  ca: {missing: [4]}
  thal:
    missing: [0]
    values:
      normal: {spellings: [2]}
      fixed defect: {spellings: [1]}
      reversible defect: {spellings: [3]}
