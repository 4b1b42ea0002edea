"""Generates the scheduling rules of pods. The vocabulary is small, so that rules and labels often meet."""

from random import Random

from placement_requests import container

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NAMESPACES = {"shop": {"team": "red"}, "blog": {"team": "blue"}}
NODE_LABELS = {ZONE: ["a", "b", "c"], "disk": ["ssd", "hdd", ""], "cores": ["4", "016", "64", "many"]}
POD_LABELS = {"app": ["web", "db", "cache"], "version": ["1", "2"]}
TAINT_KEYS = ["dedicated", "example.com/spot"]
EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"]


def some(rng: Random, items, most: int = 2) -> list:
    return rng.sample(list(items), rng.randint(1, min(most, len(items))))


def maybe(rng: Random, chance: float, **fields) -> dict:
    """Each of the fields, with that chance."""
    return {name: value for name, value in fields.items() if rng.random() < chance}


def labels(rng: Random, vocabulary: dict[str, list[str]]) -> dict[str, str]:
    return {key: rng.choice(values) for key, values in vocabulary.items() if rng.random() < 0.87}


def namespace(rng: Random) -> str:
    return rng.choices(list(NAMESPACES), [3, 1])[0]


def taints(rng: Random) -> list[dict]:
    return [
        {"key": key, "effect": rng.choice(EFFECTS), **maybe(rng, 0.7, value=rng.choice("xy"))}
        for key in some(rng, TAINT_KEYS)
    ]


def tolerations(rng: Random) -> list[dict]:
    def one() -> dict:
        key = rng.choice(TAINT_KEYS)
        forms = [
            {"operator": "Exists"},
            {"key": key, "operator": "Exists"},
            {"key": key, "operator": "Equal", "value": rng.choice("xy")},
            {"key": key, "value": rng.choice("xy")},
            {"key": key},
        ]
        return rng.choice(forms) | maybe(rng, 0.5, effect=rng.choice(EFFECTS))

    return [one() for _ in range(rng.randint(1, 3))]


def expression(rng: Random, vocabulary: dict[str, list[str]]) -> dict:
    key = rng.choice(list(vocabulary))
    operator = rng.choice(["In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"])
    values = {"values": some(rng, vocabulary[key])} if operator.endswith("In") else {}
    return {"key": key, "operator": operator, **values}


def node_terms(rng: Random, nodes: list[str], may_be_empty: bool = True) -> dict:
    def on_labels() -> dict:
        if rng.random() < 0.3:
            bound = rng.choice(["4", "16", "20", "64", "many"])
            return {"key": "cores", "operator": rng.choice(["Gt", "Lt"]), "values": [bound]}
        return expression(rng, NODE_LABELS | {HOSTNAME: nodes})

    def term() -> dict:
        by_label = {"matchExpressions": [on_labels() for _ in range(rng.randint(1, 2))]}
        name = {"key": "metadata.name", "operator": rng.choice(["In", "NotIn"]), "values": [rng.choice(nodes)]}
        by_name = {"matchFields": [name]}
        return rng.choices([by_label, by_name, by_label | by_name, {}], [6, 1, 2, may_be_empty])[0]

    return {"nodeSelectorTerms": [term() for _ in range(rng.randint(1, 2))]}


def node_affinity(rng: Random, nodes: list[str]) -> dict:
    key = rng.choice(list(NODE_LABELS))
    selector = {"nodeSelector": {key: rng.choice(NODE_LABELS[key])}}
    wish = {PREFERRED: [{"weight": 1, "preference": {"matchExpressions": [expression(rng, NODE_LABELS)]}}]}
    affinity = {"affinity": {"nodeAffinity": {REQUIRED: node_terms(rng, nodes), **maybe(rng, 0.2, **wish)}}}
    return rng.choices([selector, affinity, selector | affinity], [1, 5, 1])[0]


def host_ports(rng: Random) -> dict:
    number = rng.choice([80, 80, 443])
    port = {"containerPort": number, **maybe(rng, 0.4, protocol=rng.choice(["UDP", "UDP", "SCTP"]))}
    port |= maybe(rng, 0.6, hostIP=rng.choice(["0.0.0.0", "192.0.2.1", "192.0.2.1", "192.0.2.2", "::"]))
    spec = maybe(rng, 0.25, hostNetwork=True)
    if not spec and rng.random() < 0.9:
        port |= {"containerPort": 8080, "hostPort": number}
    if rng.random() < 0.7:
        return spec | {"containers": [container("main", ports=[port])]}
    return spec | {"initContainers": [container("early", ports=[port], **maybe(rng, 0.6, restartPolicy="Always"))]}


def pod_selector(rng: Random) -> dict:
    """The fields by which a term or a constraint picks pods. An absent selector is not an empty one."""
    by_app = {"matchLabels": {"app": rng.choice(POD_LABELS["app"])}}
    by_expression = {"matchExpressions": [expression(rng, POD_LABELS)]}
    nobody_yet = {"matchLabels": {"app": "new"}}
    selector = rng.choices([by_app, by_expression, by_app | by_expression, nobody_yet, {}, None], [12, 3, 2, 2, 2, 1])[
        0
    ]
    if selector is None:
        return {}
    # The API refuses a key that is both in the selector and in matchLabelKeys.
    by_version = {} if "matchExpressions" in selector else maybe(rng, 0.4, matchLabelKeys=["version"])
    return {"labelSelector": selector, **by_version}


def pod_term(rng: Random, keys=(HOSTNAME, HOSTNAME, ZONE, "disk")) -> dict:
    term = {"topologyKey": rng.choice(keys), **pod_selector(rng)}
    if "matchLabelKeys" in term and rng.random() < 0.4:
        term["mismatchLabelKeys"] = term.pop("matchLabelKeys")
    by_name = {"matchExpressions": [expression(rng, {"kubernetes.io/metadata.name": list(NAMESPACES)})]}
    by_team = {"matchLabels": NAMESPACES[namespace(rng)]}
    term |= maybe(rng, 0.25, namespaces=some(rng, NAMESPACES))
    return term | maybe(rng, 0.3, namespaceSelector=rng.choices([{}, by_name, by_team], [2, 2, 1])[0])


def pod_affinity(rng: Random, side: str) -> dict:
    required = [pod_term(rng) for _ in range(rng.choice([1, 1, 2]))]
    wish = {PREFERRED: [{"weight": 1, "podAffinityTerm": pod_term(rng)}]}
    return {"affinity": {side: {REQUIRED: required, **maybe(rng, 0.2, **wish)}}}


def spread(rng: Random) -> dict:
    def constraint(key: str) -> dict:
        rule = {"topologyKey": key, "maxSkew": rng.choice([1, 1, 1, 2, 3]), **pod_selector(rng)}
        if rng.random() < 0.1:
            return rule | {"whenUnsatisfiable": "ScheduleAnyway"}
        options = maybe(
            rng,
            0.45,
            minDomains=rng.choice([2, 3, 4, 20]),
            nodeAffinityPolicy=rng.choice(["Ignore", "Ignore", "Honor"]),
            nodeTaintsPolicy=rng.choice(["Honor", "Honor", "Ignore"]),
        )
        return rule | {"whenUnsatisfiable": "DoNotSchedule", **options}

    return {"topologySpreadConstraints": [constraint(key) for key in some(rng, [ZONE, HOSTNAME, "disk"])]}
