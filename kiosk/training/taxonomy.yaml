# The kinds of `taxonomy: true`.
#   synsets: its ImageNet-21k classes, which initialise its row of the class head
#   prompts: other English names, which the teacher embeds beside the kind's own
apple: {synsets: [n07739125, n07739506, n07740220, n07740342, n07740461, n07740954, n07742012, n07742313, n07740115], prompts: [red apple, green apple, yellow apple]}
apricot: {synsets: [n07750872]}
artichoke: {synsets: [n07718747], prompts: [globe artichoke]}
asparagus: {synsets: [n07719213], prompts: [white asparagus]}
aubergine: {synsets: [n07713074], prompts: [eggplant, brinjal]}
avocado: {synsets: [n07764847], prompts: [Hass avocado]}
banana: {synsets: [n07753592], prompts: [ripe spotted banana]}
basil: {synsets: [n07816164], prompts: [basil leaves]}
bean-sprout: {synsets: [n07719616], prompts: [mung bean sprouts]}
beetroot: {synsets: [n07719839], prompts: [raw red beet]}
bell-pepper: {synsets: [n07720615, n07720875, n07721018], prompts: [green bell pepper, red bell pepper, yellow bell pepper]}
bitter-melon: {synsets: [n12167602], prompts: [bitter gourd]}
blackberry: {synsets: [n07744811], prompts: [blackberries]}
blueberry: {synsets: [n07743544, n07743224], prompts: [blueberries]}
bok-choy: {synsets: [n07714448], prompts: [pak choi]}
bottle-gourd: {synsets: [n12166128], prompts: [lauki calabash]}
broccoli: {synsets: [n07714990], prompts: [purple sprouting broccoli]}
brussels-sprout: {synsets: [n07715221], prompts: [brussels sprouts]}
butternut-squash: {synsets: [n07717556]}
cabbage: {synsets: [n07713895, n07714571, n07714895], prompts: [green cabbage, savoy cabbage]}
carrot: {synsets: [n07730207], prompts: [bunch of carrots]}
cassava: {synsets: [n12926480, n12926689], prompts: [cassava root, yuca root]}
cauliflower: {synsets: [n07715103]}
celeriac: {synsets: [n07730708], prompts: [celery root]}
celery: {synsets: [n07730406, n07730562], prompts: [celery stalks]}
celtuce: {synsets: [n07724819], prompts: [stem lettuce]}
chard: {synsets: [n07720277], prompts: [swiss chard]}
cherimoya: {synsets: [n07761141, n07760859, n07761611], prompts: [custard apple, sugar apple]}
cherry: {synsets: [n07757132, n07757312, n07757511], prompts: [cherries]}
chestnut: {synsets: [n07772274], prompts: [chestnuts]}
chicory: {synsets: [n07731767], prompts: [Belgian endive]}
chilli: {synsets: [n07721325, n07721456, n07721678, n07721942], prompts: [red chili pepper, green chili pepper, habanero pepper]}
chives: {synsets: [n07817024], prompts: [bunch of chives]}
coconut: {synsets: [n07772935], prompts: [young green coconut]}
coriander: {synsets: [n07817315], prompts: [cilantro leaves]}
corn: {synsets: [n07731952, n07732168], prompts: [corn on the cob, corn in its husk]}
cranberry: {synsets: [n07743902], prompts: [cranberries]}
cucumber: {synsets: [n07718472]}
currant: {synsets: [n07744246, n07744682, n07744559], prompts: [redcurrants, blackcurrants]}
daikon: {synsets: [n11894770], prompts: [white daikon radish]}
date: {synsets: [n07765073], prompts: [dried dates, medjool dates]}
dill: {synsets: [n07827896], prompts: [fresh dill]}
dragon-fruit: {synsets: [n07751280], prompts: [pitaya]}
durian: {synsets: [n07762913]}
egg: {synsets: [n07840804], prompts: [chicken eggs, carton of eggs]}
feijoa: {synsets: [n07763107]}
fennel: {synsets: [n07817758], prompts: [fennel bulb]}
fig: {synsets: [n07753113], prompts: [fresh figs]}
galangal: {synsets: [n12356960], prompts: [galangal root]}
garlic: {synsets: [n07818277], prompts: [garlic bulb]}
ginger: {synsets: [n07814925], prompts: [ginger root]}
gooseberry: {synsets: [n07744430], prompts: [gooseberries]}
grape: {synsets: [n07758680, n07759194, n07760755], prompts: [green grapes, red grapes]}
grapefruit: {synsets: [n07749969]}
green-bean: {synsets: [n07727868, n07728053, n07728181], prompts: [green beans]}
guava: {synsets: [n07765361]}
hazelnut: {synsets: [n07772788], prompts: [hazelnuts]}
jackfruit: {synsets: [n07754684]}
jujube: {synsets: [n07765999], prompts: [jujube fruit]}
kale: {synsets: [n07714078], prompts: [curly kale]}
kiwano: {prompts: [horned melon]}
kiwi: {synsets: [n07763629], prompts: [kiwifruit]}
kohlrabi: {synsets: [n07733567]}
kumquat: {synsets: [n07749446], prompts: [kumquats]}
leek: {synsets: [n07723039]}
lemon: {synsets: [n07749582]}
lemongrass: {prompts: [lemongrass stalks]}
lettuce: {synsets: [n07723559, n07724269, n07724492, n07723753], prompts: [iceberg lettuce, romaine lettuce]}
lime: {synsets: [n07749731, n07749870], prompts: [key lime]}
longan: {synsets: [n07766409]}
loquat: {synsets: [n07763792]}
lotus-root: {}
luffa: {synsets: [n12166424, n12166929], prompts: [ridge gourd, sponge gourd]}
lychee: {synsets: [n07766173]}
mandarin: {synsets: [n07747951, n07748157, n07748276, n07748416], prompts: [clementine, tangerine]}
mango: {synsets: [n07764155], prompts: [green mango]}
mangosteen: {synsets: [n07763987]}
melon: {synsets: [n07755411, n07755707, n07755929, n07756325], prompts: [cantaloupe, honeydew melon]}
mint: {synsets: [n07819166], prompts: [mint leaves]}
mulberry: {synsets: [n07767171], prompts: [mulberries]}
mushroom: {synsets: [n07734744], prompts: [button mushrooms, brown mushrooms]}
napa-cabbage: {synsets: [n07714287], prompts: [Chinese cabbage]}
nectarine: {synsets: [n07751148]}
okra: {synsets: [n07733394]}
onion: {synsets: [n07722217, n07722763, n07722888], prompts: [red onion, brown onion, white onion]}
orange: {synsets: [n07747607, n07748912, n07749192, n07749312], prompts: [orange fruit, green-yellow orange]}
papaya: {synsets: [n07762244]}
parsley: {synsets: [n07819896], prompts: [flat-leaf parsley]}
parsnip: {synsets: [n07735404]}
passion-fruit: {synsets: [n07753743, n07753980], prompts: [purple passion fruit, sweet granadilla]}
peach: {synsets: [n07751004], prompts: [flat peach]}
peanut: {synsets: [n07737745], prompts: [peanuts in their shells]}
pear: {synsets: [n07767847, n07768068, n07768139, n07768230]}
peas: {synsets: [n07725376, n07725531], prompts: [pea pods]}
pecan: {synsets: [n07774719], prompts: [pecan nuts]}
pepino: {prompts: [pepino melon]}
persimmon: {synsets: [n07746186], prompts: [sharon fruit]}
physalis: {synsets: [n12911079], prompts: [cape gooseberry]}
pineapple: {synsets: [n07753275]}
pistachio: {synsets: [n07775050], prompts: [pistachios]}
plantain: {synsets: [n07768423], prompts: [green cooking plantain]}
plum: {synsets: [n07751451, n07752264]}
pomegranate: {synsets: [n07768694]}
pomelo: {synsets: [n07750146]}
potato: {synsets: [n07710616], prompts: [red potato, new potatoes]}
prickly-pear: {synsets: [n07768858], prompts: [cactus fruit]}
pumpkin: {synsets: [n07735510], prompts: [kabocha squash]}
quince: {synsets: [n07769584]}
radicchio: {synsets: [n07731006]}
radish: {synsets: [n11894327]}
rambutan: {synsets: [n07769731]}
raspberry: {synsets: [n07745466], prompts: [raspberries]}
red-cabbage: {synsets: [n07714802]}
red-radish: {synsets: [n07735687], prompts: [bunch of radishes]}
rhubarb: {synsets: [n07713267], prompts: [rhubarb stalks]}
rocket: {prompts: [arugula leaves]}
salak: {prompts: [snake fruit]}
sapodilla: {synsets: [n07764315], prompts: [chikoo fruit]}
shallot: {synsets: [n07723177], prompts: [banana shallots]}
snow-pea: {synsets: [n07725789, n07725888], prompts: [mangetout]}
spinach: {synsets: [n07736692], prompts: [spinach leaves]}
spring-onion: {synsets: [n07722485], prompts: [scallions]}
star-fruit: {synsets: [n07746551], prompts: [carambola]}
strawberry: {synsets: [n07745940], prompts: [strawberries]}
swede: {synsets: [n07736087], prompts: [rutabaga]}
sweet-potato: {synsets: [n07712063, n07711907]}
tamarillo: {synsets: [n12903014], prompts: [tree tomato]}
taro: {synsets: [n07736813], prompts: [taro root]}
tinda: {prompts: [Indian round gourd]}
tomato: {synsets: [n07734017, n07734183, n07734292, n07734417], prompts: [cherry tomatoes, vine tomatoes]}
turmeric: {synsets: [n07821919], prompts: [fresh turmeric root]}
turnip: {synsets: [n07735803, n07735981]}
walnut: {synsets: [n07771212, n07771539], prompts: [walnuts in their shells]}
watercress: {synsets: [n07732904]}
watermelon: {synsets: [n07756951]}
winter-melon: {synsets: [n07756096], prompts: [wax gourd]}
zucchini: {synsets: [n07716358], prompts: [courgette]}
