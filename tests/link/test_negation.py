"""Negation in sentences, forms and lists. A denied mention is in [], and an asserted one in {}."""

import re

import pytest

from ontograft.annotation.negation import negated

ENGLISH = [
    "[Fever]: no\n{Cough}: yes",
    "[Smoker]: No, {diabetes}: yes, [asthma]: no",
    "[Gluten] = false; {soy} = true",
    "[Rust]? No. {Dents}? Two.",
    "[Fever]\tno\r\n{Cough}\tyes",
    "[Fever]: no {Cough}: yes",
    "[Nausea]/[vomiting]: denied",
    "[Edema] - none",
    "[Edema] absent, {rash} present",
    "{Pain}: no [swelling]",
    "{Asthma} medication: none",
    "{Cough}: not improving",
    "No [fever]\n{Cough} since Monday",
    "no [fever]\n{cough} since Monday",
    "- no [leaks]\n- {rust}",
    "On admission to the ward the patient showed no sign of any\n[fever] or [rash].",
    "Denies:\n- [fever]\n- [cough]\nReports:\n- {rash}",
    "Free from:\r\n1. [nuts]\r\n2. [milk]\r\n\r\n{Soy}",
    "Denies:\n* [fever]\n{Rash} since May",
    "Denies: [fever], [chills], [pain]. Reports: {rash}",
    "Never had a [seizure].",
    "She has not had [chest pain].",
    "Seen w/o [fever].",
    "Without treatment, {asthma} gets worse.",
    "Without oil, {rust} or {wear} sets in.",
    "Without [fever], [cough] or [rash], he went home.",
    "No distress, mild {rash} on arms.",
    "No distress, {rash} on arms.",
    "No [fever], {cough} is worse.",
    "No [fever], [cough], [rash].",
    "No [fever], productive [cough] or [rash] on the arms.",
    "No [fever], [cough] and [rash].",
    "Denies [fever], nightly [cough].",
    "Denies [fever], reports {cough}.",
    "{Cough} persists, [fever] was not found.",
    "Has {asthma}, [fever]: no",
    "No improvement of {asthma}.",
    "[Mould]: N; {leak}: Y",
    "{Lungs}: N",
    "[Chest pain] (Y/N): N",
    "[Mould] present: no",
    "{Diabetes} controlled: no",
    "| [Mould] | No |\n| {Rust} | Yes |",
    '"[mould]": false, "{rust}": true',
    "[Wheeze]........no",
    "Seen: \u2610 [mould] \u2612 {rust}\n[Leak] \u2610 {Crack} \u2612",
    "[Fever]: \u2610 Yes \u2612 No\n{Cough}: \u2612 Yes \u2610 No",
    "(-) [wheeze], (+) {chest pain}",
    "Rh (-) {donor}",
    "[HIV]-negative, -ve for [syphilis].",
    "Absent [reflexes] and {ataxia}.",
    "[Rust] is no longer visible.",
    "We failed to find any [cracks].",
    "[gluten]-, [soy]- and [dairy]-free",
    "Has {peanuts}, [gluten] free",
]
OTHERS = [
    ("de", "Kein [Fieber] oder [Husten], aber {Ausschlag}."),
    ("de-CH", "[Fieber]: nein\n{Husten}: ja"),
    ("fr", "Pas de [fièvre] ni de [toux], mais une {éruption}."),
    ("es", "Sin [fiebre], pero con {tos}."),
    ("pt", "Dor no {peito}, sem [febre]."),
    ("ru", "{Кашель} без [температуры]."),
    ("ru", "[Кашля] и [лихорадки] не было. {Отёк} не исключён."),
    ("de", "[Schimmel] wurde nicht festgestellt. {Rost} nicht ausgeschlossen."),
    ("de", "{Fieber}, {Rost} nicht ausgeschlossen."),
    ("de", "[Gluten]- und [zucker]freie {Kekse}, frei von [Milch]."),
    ("fr", "[Fièvre] absente. {Toux} non exclue."),
    ("es", "Se descarta [infección]. No se descarta {neumonía}. Sin embargo, {tos}."),
    ("nl", "[Koorts] afwezig, wel {hoest}."),
    ("sv", "Ingen [feber] men {hosta}."),
    ("pl", "Bez [gorączki], ale z {kaszlem}."),
]


@pytest.mark.parametrize(("language", "marked"), [*(("en", text) for text in ENGLISH), *OTHERS])
def test_negation(language, marked):
    found = list(re.finditer(r"[\[{](.+?)[\]}]", marked))
    spans = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(found)]
    text = re.sub(r"[\[\]{}]", "", marked)
    assert negated(text, spans, language) == [m[0][0] == "[" for m in found]
