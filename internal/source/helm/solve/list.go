package solve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

func (d differ) lists(at gap) (gaps []gap) {
	have, want := at.have().Items(), at.want().Items()
	partners := pair(have, want)
	for i, item := range want {
		if partners[i] < 0 {
			missing := at
			missing.kind, missing.item, missing.position = missingItem, item, i
			gaps = append(gaps, missing)
			continue
		}
		step := object.Step{Kind: object.StepIndex, Index: i}
		if name := nameOf(item); name != "" {
			step = object.Step{Kind: object.StepMatch, Match: []object.Match{{Key: "name", Value: name}}}
		}
		gaps = append(gaps, d.below(at.into(step, object.Filled(have[partners[i]]), object.Filled(item)))...)
	}
	for i, item := range have {
		if !slices.Contains(partners, i) {
			extra := at
			extra.kind, extra.item = extraItem, item
			gaps = append(gaps, extra)
		}
	}
	if d.reordered(last(names(at.path())), want, partners) {
		at.kind = itemOrder
		gaps = append(gaps, at)
	}
	return gaps
}

// pair returns, for each wanted item, the index of the item that it is a version of, or -1.
func pair(have, want []any) []int {
	partners := slices.Repeat([]int{-1}, len(want))
	taken := make([]bool, len(have))
	for _, identify := range []func(any) string{jsonOf, labelOf} {
		free := map[string][]int{}
		for i, item := range have {
			if id := identify(item); !taken[i] && id != "" {
				free[id] = append(free[id], i)
			}
		}
		for i, item := range want {
			if id := identify(item); partners[i] < 0 && len(free[id]) > 0 {
				partners[i], taken[free[id][0]], free[id] = free[id][0], true, free[id][1:]
			}
		}
	}
	// An item without a label that follows the same item on both sides was edited in place.
	next := 0
	for i, item := range want {
		if partners[i] < 0 && next < len(have) && !taken[next] && labelOf(item) == "" && labelOf(have[next]) == "" {
			partners[i], taken[next] = next, true
		}
		if partners[i] >= 0 {
			next = partners[i] + 1
		}
	}
	return partners
}

func nameOf(item any) string { return textOf(object.SlotAt(object.Filled(item).Map(), "name")) }

// labelOf returns what stays when an item is edited: its name, or the name of a flag.
func labelOf(item any) string {
	if text, ok := item.(string); ok && strings.HasPrefix(text, "-") {
		flag, _, _ := strings.Cut(text, "=")
		return flag
	}
	return nameOf(item)
}

// identity is the same for an item with its defaults and without them, if it has a label.
func identity(item any) string {
	if label := labelOf(item); label != "" {
		return label
	}
	return jsonOf(item)
}

func (d differ) reordered(field string, want []any, partners []int) bool {
	for i, first := range partners {
		for j := i + 1; j < len(partners); j++ {
			if partners[j] < 0 || first < partners[j] {
				continue
			}
			if isNew := d.added[identity(want[i])] || d.added[identity(want[j])]; !isNew || !commute(field, want[i], want[j]) {
				return true
			}
		}
	}
	return false
}

// commute reports whether two items of a list with that name mean the same in either order.
func commute(field string, a, b any) bool {
	switch field {
	case "env":
		mentions := func(a, b any) bool { return strings.Contains(jsonOf(a), fmt.Sprintf("$(%s)", nameOf(b))) }
		return nameOf(a) != nameOf(b) && !mentions(a, b) && !mentions(b, a)
	case "args", "command":
		isFlag := func(item any) bool { return strings.Trim(labelOf(item), "-") != "" }
		return isFlag(a) && isFlag(b) && strings.TrimLeft(labelOf(a), "-") != strings.TrimLeft(labelOf(b), "-")
	}
	return slices.Contains([]string{"tolerations", "volumes", "volumeMounts", "ports", "imagePullSecrets", "topologySpreadConstraints"}, field)
}
