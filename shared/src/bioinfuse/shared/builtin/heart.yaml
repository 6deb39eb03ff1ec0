# The 13 columns of the UCI Heart Disease tables, as UCI's codes or as words.
# Bins follow usual clinical cut-offs. Each list of terms names the built-in ontologies' term first, then
# those of the Small, Extended and SNOMED ontologies of Llugiqi et al.
format: 1
headerless: [age, sex, cp, trestbps, chol, fbs, restecg, thalach, exang, oldpeak, slope, ca, thal, num]
missing: ["?", NA, N/A, NaN, "null", "#N/A", "-9"]
hint: "Kaggle's heart.csv has other codes and an inverted target: for that file use mapping: builtin:heart-kaggle."

outcome:
  column: num
  label: heart disease
  aliases: [label, target, class, condition, diagnosis, heart disease, diameter narrowing]
  negative: [0, no, absent]
  positive: [1, 2, 3, 4, yes, present]
  terms: [HeartDisease, "http://snomed.info/id/56265001"]

columns:
  age:
    type: number
    label: Age
    unit: years
    role: age
    range: [0, 130]
    terms: [Age, "http://snomed.info/id/397669002"]
    bins:
      under 45: {below: 45, terms: YoungAdult}
      45 to 54: {below: 55, terms: MiddleAge}
      55 to 64: {below: 65, terms: MiddleAge}
      65 or more: {terms: OlderAge}
  sex:
    type: category
    label: Sex
    role: sex
    aliases: [gender]
    terms: [Sex, Gender, "http://snomed.info/id/263495000"]
    values:
      female: {spellings: [0, F, woman], terms: Female}
      male: {spellings: [1, M, man], terms: Male}
  cp:
    type: category
    label: Chest pain
    aliases: [chest pain, chest pain type]
    terms: [ChestPain, "http://snomed.info/id/29857009"]
    values:
      typical angina:
        spellings: [1, typical, typical ang, typ angina, TA]
        terms: [TypicalAngina, "owlapi:ontology#ont1#TypicalAngina"]
      atypical angina: {spellings: [2, atypical, atypical ang, atyp angina, nontypical, ATA], terms: AtypicalAngina}
      non-anginal pain: {spellings: [3, non-anginal, NAP], terms: NonAnginalPain}
      asymptomatic: {spellings: [4, asympt, ASY], terms: [NoChestPain, Asymptomatic]}
  trestbps:
    type: number
    label: Resting blood pressure
    unit: mmHg
    aliases: [resting blood pressure, resting bp, rest bp, rest SBP]
    missing: [0]
    range: [20, 400]
    terms: [RestingBloodPressure, "http://snomed.info/id/75367002"]
    bins:
      under 120: {below: 120, terms: NormalBloodPressure}
      120 to 139: {below: 140, terms: ElevatedBloodPressure}
      140 or more: {terms: Hypertension}
  chol:
    type: number
    label: Serum cholesterol
    unit: mg/dl
    aliases: [cholesterol, serum cholesterol]
    missing: [0]
    range: [20, 2000]
    terms: [SerumCholesterol, "http://snomed.info/id/365794002"]
    bins:
      under 200: {below: 200, terms: DesirableCholesterol}
      200 to 239: {below: 240, terms: BorderlineCholesterol}
      240 or more: {terms: Hypercholesterolemia}
  fbs:
    type: category
    label: Fasting blood sugar over 120 mg/dl
    aliases: [fasting blood sugar, fasting bs, fasting blood sugar > 120]
    terms: [FastingBloodSugar, "http://snomed.info/id/271062006"]
    values:
      no: {spellings: [0, N, F], terms: NormalFastingBloodSugar}
      yes: {spellings: [1, Y, T], terms: HighFastingBloodSugar}
  restecg:
    type: category
    label: Resting ECG
    aliases: [resting ecg]
    terms: [RestingEcg, RestingElectrocardiographicResults, "http://snomed.info/id/462575001"]
    values:
      normal: {spellings: [0], terms: [NormalEcg, NormalElectrocardiographic, Normal]}
      ST-T wave abnormality:
        spellings: [1, ST-T abnormality, ST-T abnormal, STWaveAnormality, ST]
        terms: [StTWaveAbnormality, STWaveAnormality, STWaveAnomality]
      left ventricular hypertrophy:
        spellings: [2, lv hypertrophy, left vent hypertrophy, left vent hyper, LVH]
        terms: LeftVentricularHypertrophy
  thalach:
    type: number
    label: Maximum heart rate
    unit: bpm
    aliases: [thalch, thalachh, max hr, max heart rate, max heart rate achieved]
    range: [20, 300]
    terms: [MaximumHeartRate, "http://snomed.info/id/428630002"]
    bins:
      under 120: {below: 120, terms: LowPeakHeartRate}
      120 to 139: {below: 140, terms: LowPeakHeartRate}
      140 to 159: {below: 160, terms: NormalPeakHeartRate}
      160 or more: {terms: NormalPeakHeartRate}
  exang:
    type: category
    label: Exercise-induced angina
    aliases: [exercise induced angina, exercise angina, exerc ind ang]
    terms: ExerciseAnginaTest
    values:
      no: {spellings: [0, N, F], terms: NoExerciseAngina}
      yes: {spellings: [1, Y, T], terms: [ExerciseInducedAngina, "http://snomed.info/id/TypicalAngina"]}
  oldpeak:
    type: number
    label: ST depression on exercise
    unit: mm
    aliases: [st depression, ST by exercise]
    range: [-10, 20]
    terms: [StDepression, "http://snomed.info/id/429622005"]
    bins:
      under 1: {below: 1, terms: NoStDepression}
      1 to 2: {below: 2, terms: MildStDepression}
      2 or more: {terms: MarkedStDepression}
  slope:
    type: category
    label: ST slope at peak exercise
    aliases: [st slope, slope peak exc ST]
    terms: [StSlope, SlopePeakExerciseSTSegment, "http://snomed.info/id/251256007"]
    values:
      upsloping: {spellings: [1, up], terms: [UpslopingSt, Upsloping]}
      flat: {spellings: [2], terms: [FlatSt, Flat]}
      downsloping: {spellings: [3, down], terms: [DownslopingSt, Downsloping]}
  ca:
    type: category
    label: Major vessels seen on fluoroscopy
    aliases: [number of major vessels, major vessels, major vessels colored]
    terms: [MajorVessels, "http://snomed.info/id/420040002"]
    values:
      zero: {spellings: [0], terms: NoVesselDisease}
      one: {spellings: [1], terms: OneVesselDisease}
      two: {spellings: [2], terms: TwoVesselDisease}
      three: {spellings: [3], terms: ThreeVesselDisease}
  thal:
    type: category
    label: Thallium scan
    aliases: [thallium, thalassemia]
    terms: ThalliumScan
    values:
      normal: {spellings: [3], terms: [NormalPerfusion, Normal]}
      fixed defect: {spellings: [6, fixed, FixedEffect], terms: [FixedDefect, FixedEffect]}
      reversible defect:
        spellings: [7, reversible, reversable, reversable defect, ReversableEffect, ReversibleEffect]
        terms: [ReversibleDefect, ReversableEffect]
