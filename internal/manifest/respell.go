package manifest

import (
	"encoding/base64"
	"slices"
	"unicode/utf8"
)

// respellRounds bounds the work. One change can turn a spelled default into a choice,
// as a new image tag does to imagePullPolicy, and the next round then corrects that.
const respellRounds = 5

// Respell returns the document closest to doc whose Normalize equals want.
// Unchanged fields keep their spelling, and a field that returns to its default stays, with that value.
func (s *Schema) Respell(doc, want Object) Object {
	if doc == nil || want == nil {
		return want
	}
	if KeyOf(want).IsSecret() {
		doc = respellStringData(doc, mapAt(want, "data"))
	}
	top, full := s.top(want), s.Complete(want)
	for range respellRounds {
		have := s.Normalize(doc)
		if sameJSON(have, want) {
			return doc
		}
		doc = top.respellFields(doc, have, want, full)
	}
	return want
}

// respell edits raw, whose canonical form is have, towards want, whose completed form is full.
func (p place) respell(raw, have, want, full slot) slot {
	switch {
	case have.same(want):
		return raw
	case !raw.present:
		// What have holds came from elsewhere in the document, as a Secret's data from its stringData.
		if have.object() != nil && want.object() != nil {
			if rest := p.respellFields(nil, have.object(), want.object(), full.object()); len(rest) > 0 {
				return filled(rest)
			}
		}
		return want
	case raw.object() != nil && allMaps(have, want):
		if !want.present && !full.present && (p.stored == nil || !p.stored.zeroIsAbsent) {
			return want
		}
		out := p.respellFields(raw.object(), have.object(), want.object(), full.object())
		return slot{out, len(out) > 0 || want.present}
	case raw.items() != nil && want.items() != nil && len(raw.items()) == len(have.items()):
		return filled(p.respellItems(raw.items(), have.items(), want.items(), full.items()))
	case want.present:
		return want
	case raw.value == true && p.stored != nil && p.stored.zeroIsAbsent:
		return filled(false)
	}
	return full
}

func (p place) respellFields(raw, have, want, full Object) Object {
	out := shallowCopy(raw)
	for _, name := range fieldNames(have, want) {
		p.field(name).respell(slotAt(raw, name), slotAt(have, name), slotAt(want, name), slotAt(full, name)).storeIn(out, name)
		if name == "serviceAccountName" && raw["serviceAccount"] != nil && have["serviceAccount"] == nil && !sameJSON(have[name], want[name]) {
			delete(out, "serviceAccount") // the old alias, now out of date
		}
	}
	return out
}

// respellItems pairs each wanted item with the one that it most likely was, and edits that.
func (p place) respellItems(raw, have, want, full []any) []any {
	sameIdentity := func(w, h int) bool {
		if p.published != nil && p.published.listKeys != nil {
			return slices.Equal(p.published.identity(want[w]), p.published.identity(have[h]))
		}
		name := stringAt(filled(want[w]).object(), "name")
		return name != "" && name == stringAt(filled(have[h]).object(), "name")
	}
	out := slices.Clone(want)
	paired, taken := make([]bool, len(want)), make([]bool, len(have))
	for _, alike := range []func(w, h int) bool{
		func(w, h int) bool { return w == h && sameJSON(want[w], have[h]) },
		func(w, h int) bool { return sameJSON(want[w], have[h]) },
		sameIdentity,
		func(w, h int) bool { return w == h },
	} {
		for w := range want {
			for h := 0; h < len(have) && !paired[w]; h++ {
				if !taken[h] && alike(w, h) {
					paired[w], taken[h] = true, true
					out[w] = p.item().respell(filled(raw[h]), filled(have[h]), filled(want[w]), filled(full[w])).value
				}
			}
		}
	}
	return out
}

// respellStringData keeps in stringData the keys that a Secret spells there, and new ones if it has no data.
func respellStringData(doc, data Object) Object {
	spelled := mapAt(doc, "stringData")
	if len(spelled) == 0 {
		return doc
	}
	plain := Object{}
	for key := range data {
		if spelled[key] == nil && doc["data"] != nil {
			continue
		}
		if text, err := base64.StdEncoding.DecodeString(stringAt(data, key)); err == nil && utf8.Valid(text) {
			plain[key] = string(text)
		}
	}
	doc = shallowCopy(doc)
	slot{plain, len(plain) > 0}.storeIn(doc, "stringData")
	return doc
}
