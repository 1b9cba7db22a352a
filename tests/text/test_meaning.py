"""What changes a meaning, and what does not."""

# ruff: noqa: RUF001

import random
import re

import pytest

from ontograft.text import reading
from ontograft.text.meaning import contrast, contrast_with_term

DIFFERENT = {
    "SIGN": """
        HER2- breast cancer | HER2+ breast cancer
        Rh negative blood | Rh+ blood
        ER+/PR- tumour | ER-/PR+ tumour
        F# developer | F developer
        C++ programming | C# programming
        (-)-menthol | (+)-menthol
        BMI <30 | BMI >= 30
        age under 18 | age > 18
        HIV -ve | HIV +ve
        at least 5 cm | at most 5 cm
        grade A- | grade A+""",
    "OPPOSITE": """
        macrocytic anemia | microcytic anaemia
        hyponatremia | elevated blood sodium
        pseudohypoaldosteronism | pseudohyperaldosteronism
        photoautotroph | photoheterotroph
        hydrophobic coating | hydrophilic coating
        hip abduction | hip adduction
        sodium nitrite | sodium nitrate
        carbon monoxide | carbon dioxide
        lower limb weakness | upper extremity weakness
        wholesale trade | retail trade
        offshore wind | onshore wind
        thermoplastic resin | thermosetting resin
        10 mg tablet | 10 g tablet
        temporal arteritis | temporal arthritis
        parathyroid gland | thyroid gland
        ex-smoker | smoker
        maltase | maltose
        Weißwein | Rotwein
        vino blanco | vino tinto
        LDL cholesterol | HDL cholesterol
        5 kg or more | 5 kg or less
        serum Ca level | serum cadmium level
        methanol poisoning | ethanol poisoning
        upload speed | download speed
        linke Herzkammer | rechte Herzkammer
        Unterkiefer | Oberkiefer
        Arbeitnehmer | Arbeitgeber
        hipotensión arterial | hipertensión arterial
        insuficiencia renal aguda | insuficiencia renal crónica
        ventricule gauche | ventricule droit
        острый бронхит | хронический бронхит""",
    "NEGATION": """
        non-small cell lung cancer | small cell lung carcinoma
        nonferrous metal | ferrous metal
        asymptomatic infection | symptomatic infection
        unsalted butter | salted butter
        cordless drill | corded drill
        gluten-free flour | gluten flour
        migraine without aura | migraine with aura
        tea w/o sugar | tea with sugar
        alkoholfreies Bier | Bier mit Alkohol
        non-ST elevation MI | ST elevation MI
        чай без сахара | чай с сахаром
        price excl. VAT | price incl. VAT
        Kaffee ohne Milch | Kaffee mit Milch
        agua sin gas | agua con gas
        неорганическая химия | органическая химия""",
    "SUBTYPE": """
        type 2 diabetes | diabetes mellitus type I
        hepatitis B | hepatitis C
        stage IIIA | stage IIIB
        0.5 ml syringe | 5.0 ml syringe
        vitamin B6 | vitamin B12
        interferon beta | interferon-γ
        factor XI deficiency | factor XII deficiency""",
    "DIRECTION": """
        flights to Paris | flights from Paris
        conversion of sugar to starch | starch to sugar conversion
        AC to DC converter | DC to AC converter
        Einfuhr aus China | Einfuhr nach China""",
    "ORDER": """
        milk chocolate | chocolate milk
        English-French dictionary | French-English dictionary""",
    "NARROWER": """
        hepatitis A | hepatitis
        vitamin a deficiency | vitamin deficiency
        Sotos syndrome 3 | Sotos syndrome""",
    "WIDER": "influenza virus | influenza B virus",
}
ALIKE = """
    ER- breast cancer | ER-negative breast carcinoma
    PR-/ER+ tumour | ER+/PR- tumour
    age over 65 | age >65
    E. coli | Escherichia coli
    type II diabetes | diabetes mellitus type 2
    leucocyte count | leukocyte count
    nitric oxide (NO) | nitric oxide
    opthalmic artery | ophthalmic artery
    trisomy 21 | Down syndrome
    non-functional kidney | kidney that is not functional
    sugar-free gum | gum without sugar
    no teeth | missing teeth
    left ventricular dysfunction | abnormal left ventricular function
    hypokalemia | low blood potassium
    NO synthase | nitric oxide synthase
    response to stress | stress response
    conversion of starch to sugar | starch to sugar conversion
    absence of a kidney | absent kidney
    α-synuclein | alpha synuclein"""


def pairs(lines):
    return [tuple(line.strip().split(" | ")) for line in lines.strip().splitlines()]


@pytest.mark.parametrize("kind", DIFFERENT)
def test_each_kind_of_contrast_is_found(kind):
    found = {pair: contrast(*pair) for pair in pairs(DIFFERENT[kind])}
    assert {pair: each for pair, each in found.items() if not each or each.kind.name != kind} == {}


def test_a_conflict_holds_both_ways():
    for pair in (pair for lines in DIFFERENT.values() for pair in pairs(lines)):
        assert contrast(*pair).is_conflict == contrast(*reversed(pair)).is_conflict


def test_other_words_for_one_thing_have_no_contrast():
    assert [pair for pair in pairs(ALIKE) if contrast(*pair) or contrast(*reversed(pair))] == []


def test_a_word_of_one_letter_is_no_subtype_in_its_language():
    assert contrast("compras y ventas", "compras, ventas", "es") is None
    assert contrast("chromosome y deletion", "chromosome deletion").kind.name == "NARROWER"


def test_a_text_that_is_one_of_a_terms_names_has_no_contrast_with_it():
    assert contrast_with_term("Carney complex 1", ["Carney complex"])
    assert not contrast_with_term("Carney complex 1", ["Carney complex", "Carney Complex 1"])


def test_the_quick_reading_of_plain_names_equals_the_full_one(monkeypatch):
    pieces = """w/o other than excl. +ve -ve (s) ex-smoker IIa IVb Ia XI pos non non-small NO not
        free of a A 5 1.5 < over alpha % cell anemia type Excl Other"""
    rng = random.Random(0)
    names = [" ".join(rng.sample(pieces.split(), rng.randint(1, 3))) for _ in range(2000)]
    read = reading.read_name.__wrapped__
    quick = [read(name, "en") for name in [*names, "other than tea"]]
    monkeypatch.setattr(reading, "_plain_word", lambda _: "")
    monkeypatch.setattr(reading, "_SHORTHAND_CUE", re.compile(""))
    assert quick == [read(name, "en") for name in [*names, "other than tea"]]
