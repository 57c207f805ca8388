"""Answers a GraphQL query from plain dictionaries, with exactly the fields that it selects."""
import json
import re

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\.\.\.|[$\w-]+|[{}()\[\]:!=]')


def value(t, v):
    x = t.pop(0)
    if x in ("{", "["):
        out = {} if x == "{" else []
        while t[0] not in ("}", "]"):
            if x == "{":
                k, _ = t.pop(0), t.pop(0)
                out[k] = value(t, v)
            else:
                out.append(value(t, v))
        t.pop(0)
        return out
    if x[0] == "$":
        return v.get(x[1:])
    try:
        return json.loads(x)
    except ValueError:
        return x


def selection(t, v):
    out = []
    t.pop(0)
    while t[0] != "}":
        name = t.pop(0)
        if name == "...":
            name = t.pop(0)
            out.append(("on", t.pop(0), selection(t, v)) if name == "on" else ("spread", name))
            continue
        alias, args = name, {}
        if t[0] == ":":
            _, name = t.pop(0), t.pop(0)
        if t[0] == "(":
            t.pop(0)
            while t[0] != ")":
                k, _ = t.pop(0), t.pop(0)
                args[k] = value(t, v)
            t.pop(0)
        out.append(("field", alias, name, args, selection(t, v) if t[0] == "{" else None))
    t.pop(0)
    return out


def project(obj, sel, frags):
    if obj is None or sel is None:
        return obj
    if isinstance(obj, list):
        return [project(o, sel, frags) for o in obj]
    out = {}
    for s in sel:
        if s[0] == "spread":
            out.update(project(obj, frags[s[1]], frags))
        elif s[0] == "on":
            if obj.get("__typename") == s[1]:
                out.update(project(obj, s[2], frags))
        else:
            _, alias, name, args, sub = s
            x = obj[name]
            out[alias] = project(x(**args) if callable(x) else x, sub, frags)
    return out


def answer(root, query, variables):
    t, frags, op = TOKEN.findall(query), {}, None
    while t:
        name = t[1] if t[0] == "fragment" else None
        while t[0] != "{":
            t.pop(0)
        if name:
            frags[name] = selection(t, variables)
        else:
            op = selection(t, variables)
    return project(root, op, frags)


def connection(items):
    def page(first=100, last=None, after=None, **_):
        lo = max(0, len(items) - last) if last else int(after or 0)
        hi = len(items) if last else lo + first
        return {"nodes": items[lo:hi], "totalCount": len(items),
                "pageInfo": {"hasNextPage": hi < len(items), "endCursor": str(hi)}}
    return page
