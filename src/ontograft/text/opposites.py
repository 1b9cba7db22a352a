"""Which words exclude each other: by lists, and by the affixes that oppose or negate one stem.

A word has a position on each of some axes. "Hypokalemia" is low on the axis of amounts, and has
the second prefix on the axis of "hyper-" and "hypo-" before "kalemia". Two words are opposites if
they have different positions on one axis.

All languages' lists apply at once. Two words must be in one set to be opposed, so those of
different languages seldom meet, and a file need not say which language it is in.
"""

# ruff: noqa: RUF001

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path

from ontograft.text.languages import word_set
from ontograft.text.tokens import fold
from ontograft.text.words import normalize_word, root

Axis = tuple[str, ...]

ANTONYMS = Path(__file__).with_name("antonyms.txt")
"""English pairs from WordNet, to which the lists below add what technical names need."""

# Sets are parted by spaces, their positions by "/", and the words at one position by ",".
_ENGLISH_WORDS = """
    increased,elevated,raised,high,higher,excess,excessive/decreased,reduced,low,diminished
    increase,increasing,elevation,gain/decrease,decreasing,reduction,loss  excess/deficiency
    large,larger,big,enlarged,giant/small,smaller,little,tiny  fast,rapid,quick,accelerated/slow
    long,longer,tall,elongated/short,shorter,shortened  wide,broad,widened/narrow,narrowed
    thick,thickened/thin,thinned  heavy/light  dark/light,pale  hard/soft  strong/weak  rough/smooth
    deep/shallow  convex/concave  horizontal/vertical  above,over/below,under  inside/outside
    upper,superior/lower,inferior  inner,internal,interior/outer,external,exterior  cranial/caudal
    apical/basal  central/peripheral  rostral/caudal  flexion,flexor/extension,extensor
    systolic/diastolic  arterial,artery/venous,vein  sensory/motor  dominant/recessive
    maternal/paternal  masculine/feminine  congenital,inherited,hereditary/acquired
    partial/complete,total  mild/moderate/severe  focal,localized/generalized,diffuse
    early,premature/late,delayed  young,juvenile/old,adult  new/used  present/absent  true/false
    active/passive  static/dynamic  analog,analogue/digital  natural/artificial,synthetic
    manual/automatic  urban/rural  domestic/foreign  wholesale/retail  senior/junior  full/empty
    activation,activator,stimulation/inhibition,inhibitor,suppression,repression  agonist/antagonist
    synthesis,biosynthesis,biosynthetic,anabolic/degradation,breakdown,catabolism,catabolic
    oxidation/reduction  acid,acidic,acidosis/alkaline,alkalosis  anion/cation  anode/cathode
    donor/acceptor,recipient  source/sink,target,destination  heating/cooling  warm/cool,cold
    dilation,dilatation/constriction,stenosis  forward/backward,reverse  up/down  max/min
    buy,buying,purchase/sell,selling,sale  credit/debit  asset/liability  profit/loss  supply/demand
    send,sent,sender/receive,received,receiver  request/response  push/pull  entry,entrance/exit
    success/failure  accept,accepted,acceptance/reject,rejected,rejection  allow/deny  add/remove
    day/night  raw/cooked  sweet/sour/bitter  solid/liquid/gaseous  landlord/tenant  cis/trans
    red/green/blue/yellow/black/white/brown/purple/pink  single/double/triple  half/whole
    fresh/frozen/dried/canned/smoked  fixed/variable  ortho/meta/para  subtotal/total
    ferrous/ferric  cuprous/cupric  mcg,microgram/mg,milligram/g,gram/kg,kilogram  ml/l,liter
    mm/cm/m,meter/km/inch  kb/mb/gb/tb  minute/hour/day/week/month/year  xs/xl/xxl
    left/right  anterior/posterior  proximal/distal  dorsal/ventral  medial/lateral  front/back
    front/rear  top/bottom  north/south  east/west  northern/southern  eastern/western  male/female
    man/woman  positive/negative  major/minor  maximum/minimum  deep/superficial  hot/cold  wet/dry
    start/end  before/after  input/output  import/export  indoor/outdoor  acute/chronic
    benign/malignant  ascending/descending  afferent/efferent  primary/secondary  public/private
    husband/wife  father/mother  son/daughter  brother/sister  boy/girl  uncle/aunt  parent/child
    buyer/seller  sender/recipient  employer/employee  winner/loser  arrival/departure  birth/death
    read/write  open/closed  monday/tuesday/wednesday/thursday/friday/saturday/sunday
    spring/summer/autumn/winter
    january/february/march/april/may/june/july/august/september/october/november/december
    resistant,resistance/sensitive,susceptible  payable/receivable  into/out
    more,greater,older/less,fewer,younger  part/full  skimmed,skim/whole
    hourly/daily/weekly/monthly/quarterly/yearly  morning/afternoon/evening/night
"""
_OTHER_WORDS = """
    link/recht  ober/unter  inner/ausser  vorder/hinter  hoch,hoh,erhoht/niedrig,erniedrigt,tief
    gross/klein  lang/kurz  akut/chronisch  gutartig/bosartig  mannlich/weiblich  fruh/spat
    warm,heiss/kalt  positiv/negativ  primar/sekundar  herren/damen  nord/sud/ost/west
    linker/rechter  hoog,hoge,verhoogd/laag,lage,verlaagd  groot,grote/klein  acuut,acut/chronisch
    gauche/droit  superieur/inferieur  anterieur/posterieur  haut,eleve/bas,basse,faible
    grand/petit  aigu/chronique  benin,benigne/malin,maligne  chaud/froid  homme/femme
    positif,positive/negatif,negative  augmentation/diminution
    maternel,maternelle/paternel,paternelle
    izquierd/derech  alt,elevad/baj  grande/pequen  agud/cronic  benign/malign  mayor/menor
    masculin/femenin,feminin  hombre/mujer  caliente/fri  aumento/disminucion,diminuicao
    intern/extern  matern/patern  primari/secundari,secondari  compra/venta,venda
    sinistr/destr  superiore/inferiore  anteriore/posteriore  alt/bass  acut/cronic  uomo/donna
    rot/weiss/schwarz/grun/blau/gelb  rood,rode/wit,witte/zwart/groen/blauw
    rouge/blanc,blanche/noir/vert/bleu
    roj,tint/blanc/negr/verde/azul  ross/bianc/ner/verde  vermelh,tint/branc/pret/verde/azul
    красн/бел/черн/зелен/син
    esquerd/direit  alt/baix  maior/menor
    лев/прав  верхн/нижн  передн/задн  внутренн/наружн,внешн  остр/хроническ  мужск/женск
    высок,повышенн/низк,пониженн  больш/мал  доброкачественн/злокачественн  ранн/поздн
    положительн/отрицательн  первичн/вторичн
"""
# The endings by which those languages' adjectives agree with their nouns.
_AGREEMENT = "- e er es en em s a o as os i ый ий ой ая яя ое ее ые ие ого его ей ых их ом ем"

# These prefixes place any word on the axis of a listed word: "hypokalemia" is low, as "low" is.
_GRADING_PREFIXES = {
    "high": ("hyper", "hiper", "iper", "гипер"),
    "low": ("hypo", "hipo", "ipo", "гипо"),
    "large": ("macro", "makro", "mega", "макро"),
    "small": ("micro", "mikro", "микро"),
    "fast": ("tachy", "taqui", "tachi", "тахи"),
    "slow": ("brady", "bradi", "бради"),
}
_PREFIXES = """
    hyper,hiper,iper/hypo,hipo,ipo/normo,eu  micro,mikro/macro,makro,mega,megalo/normo
    tachy,taqui,tachi/brady,bradi  pre,prae,pra,ante/post,pos/peri  intra/extra/inter
    endo/exo,ecto,ekto/meso  supra,super/infra,sub  over/under  up/down  in/out  in,im/ex,e
    in,en/de  ab/ad  af/ef  pro/anti  homo/hetero  auto/hetero/allo  ipsi/contra  cis/trans
    antero,ante/postero,retro  dextro/levo  dorso/ventro  fore/hind  oligo/poly,poli  brachy/dolicho
    mono,mon,uni/bi,di/tri/tetra,quadri/penta/hexa/poly,poli,multi  hemi/para/tetra,quadri  eu/dys
    milli/centi/kilo/micro/nano/mega/giga  north/south  ferro/ferri  cata/ana  sym,syn/anti
    uber/unter  ober/unter  ein/aus  auf/ab  vor/nach  vorder/hinter  innen/aussen  hoch/nieder,tief
    rot/weiss/schwarz/grun/blau/gelb  on/off  under/post  a,an/hyper/poly
    links/rechts  gross/klein,einzel  herren/damen  fruh/spat  boven/onder  sur/sous  sobre/sub
    гипер/гипо  микро/макро  тахи/бради  эндо/экзо  внутри/вне  пред,до/после,пост  над/под
"""
_SUFFIXES = """
    ful/less  philic,phile,philia/phobic,phobe,phobia  penia,cytopenia/cytosis,philia,osis
    er,or/ee  ase/ose  ate/ite/ide  ane/ene/yne  genesis/lysis  ectomy/otomy/ostomy/oplasty/oscopy
    fugal/petal  blast/clast  positive/negative  geber/nehmer
    haltig,haltige,haltiger,haltigen,voll/frei,frey,freie,freier,freien,los,lose,loser,losen
"""
# Each negating prefix, with the fewest letters of a stem that it is believed on.
_NEGATING_PREFIXES = {
    **dict.fromkeys(["un", "nicht", "не", "без", "бес"], 3),
    **dict.fromkeys(["anti", "анти", "dis", "dys", "mis", "mal", "an", "pseudo", "quasi"], 4),
    **dict.fromkeys(["a", "ab", "de", "des", "il", "im", "in", "ir", "on", "non"], 5),
}
_NEGATING_SUFFIXES = word_set(
    "less free frei frey freie freier freien los lose loser losen loos vrij"
)
# These give the name of something beside what their stem names: "prediabetes", "parathyroid".
_NEIGHBOURING_PREFIXES = word_set("ex hemi para peri post pre semi sub super supra ultra")
_MIN_STEM_LETTERS = 3
# An affix of this many letters counts inside a word too: "pseudo-hypo-aldosteronism".
_MIN_INFIX_LETTERS = 4
_MAX_WORD_LETTERS = 60


def _positions(sets: str) -> Iterator[tuple[str, str, int]]:
    """Each member of some sets, with its set and its position there."""
    for members in sets.split():
        for position, words in enumerate(members.split("/")):
            yield from ((fold(word), members, position) for word in words.split(","))


@cache
def _listed_words() -> Mapping[str, dict[Axis, int]]:
    lines = ANTONYMS.read_text(encoding="utf-8").splitlines()
    english = " ".join([_ENGLISH_WORDS, *(line for line in lines if not line.startswith("#"))])
    axes: dict[str, dict[Axis, int]] = defaultdict(dict)
    for sets, endings in ((english, "-"), (_OTHER_WORDS, _AGREEMENT)):
        for word, members, position in _positions(sets):
            for ending in endings.split():
                axes[normalize_word(word + ending.strip("-"))][members,] = position
    return dict(axes)


@cache
def _affixes(sets: str) -> Mapping[str, list[tuple[str, int]]]:
    places = defaultdict(list)
    for affix, members, position in _positions(sets):
        places[affix].append((members, position))
    return dict(places)


@cache
def _infixes() -> re.Pattern[str]:
    long = [affix for affix in _affixes(_PREFIXES) if len(affix) >= _MIN_INFIX_LETTERS]
    return re.compile("|".join(sorted(long, key=len, reverse=True)))


@lru_cache(maxsize=1 << 16)
def axes(word: str) -> Mapping[Axis, int]:
    """A normal form's position on each axis that it has one on."""
    found = dict(_listed_words().get(word, {}))
    if len(word) > _MAX_WORD_LETTERS:
        return found
    for listed, grading in _GRADING_PREFIXES.items():
        if word.startswith(grading):
            found |= _listed_words()[listed]
    prefixes, suffixes = _affixes(_PREFIXES), _affixes(_SUFFIXES)
    for cut in range(1, len(word) - _MIN_STEM_LETTERS + 1):
        for members, position in prefixes.get(word[:cut], ()):
            found[members, "", root(word[cut:])] = position
        for members, position in suffixes.get(word[-cut:], ()):
            found[members, word[:-cut]] = position
    for infix in _infixes().finditer(word, _MIN_STEM_LETTERS):
        for members, position in prefixes[infix[0]]:
            found[members, word[: infix.start()], root(word[infix.end() :])] = position
    return found


@lru_cache(maxsize=1 << 16)
def negated_roots(word: str) -> frozenset[str]:
    """The roots of the words that a normal form would negate, if its affix is one.

    >>> root("typical") in negated_roots("atypical"), root("wire") in negated_roots("wireless")
    (True, True)
    """
    stems = [
        (word.removeprefix(prefix), letters)
        for prefix, letters in _NEGATING_PREFIXES.items()
        if word.startswith(prefix)
    ]
    stems += [
        (word.removesuffix(suffix), _MIN_STEM_LETTERS)
        for suffix in _NEGATING_SUFFIXES
        if word.endswith(suffix)
    ]
    return frozenset(root(stem) for stem, letters in stems if len(stem) >= letters)


def are_opposites(first: str, second: str) -> bool:
    """Whether two normal forms exclude each other, or one negates the other.

    >>> are_opposites("macrocytic", "microcytic"), are_opposites("anaerobic", "aerobic")
    (True, True)
    >>> are_opposites("elevated", "hypokalemia"), are_opposites("renal", "kidney")
    (True, False)
    """
    own, theirs = axes(first), axes(second)
    return (
        any(own[axis] != theirs[axis] for axis in own.keys() & theirs.keys())
        or root(first) in negated_roots(second)
        or root(second) in negated_roots(first)
    )


def is_neighbour(word: str, other: str) -> bool:
    """Whether a normal form is another with a prefix that makes it a different thing."""
    return word.endswith(other) and word.removesuffix(other) in _NEIGHBOURING_PREFIXES


def opposite_pairs(words: Collection[str]) -> Iterator[tuple[str, str]]:
    """The pairs of opposites among some normal forms: listed ones, and those with one stem.

    >>> sorted(opposite_pairs({"left", "right", "organic", "inorganic", "sect", "insect"}))
    [('left', 'right'), ('organic', 'inorganic')]
    """
    by_axis: dict[Axis, list[tuple[int, str]]] = defaultdict(list)
    by_root = defaultdict(list)
    for word in words:
        by_root[root(word)].append(word)
        for axis, position in axes(word).items():
            if len(axis) > 1 or word in _listed_words():
                by_axis[axis].append((position, word))
    for members in by_axis.values():
        yield from ((a, b) for (i, a), (j, b) in combinations(sorted(members), 2) if i != j)
    for word in words:
        yield from ((plain, word) for own in negated_roots(word) for plain in by_root.get(own, ()))
