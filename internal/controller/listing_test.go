package controller

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

const (
	sized  = "workloads: {apiVersion: example.com/v1, kind: Search, name: s, counts: {path: .spec.size.wanted, default: 3, runBy: StatefulSet, name: \"'a'\"}}"
	inList = "workloads: {apiVersion: example.com/v1, kind: Search, name: s, counts: {path: '.spec.sets[*].count'}, match: 'entry.?votes.orValue(true)'}"
	inMap  = "workloads: {apiVersion: example.com/v1, kind: Search, name: s, counts: {path: .spec.groups.*.count}, match: 'entry.?votes.orValue(true)'}"
)

func confirming(value string) string {
	return fmt.Sprintf("annotations: {plimsoll.io/confirm-scale: %q}", value)
}

func statefulSet(metadata, spec string) *workloads.Workload {
	return memory.Workload(workloads.StatefulSet, "a", metadata, spec)
}

func resource(metadata, spec string) *workloads.Workload {
	return memory.Workload(memory.Search, "s", metadata, spec)
}

func TestWhatTheListHolds(t *testing.T) {
	const (
		bounded, confirmed, removal = "floor: 3, hardLimit: 7", "scaleDown: {allow: Confirmed}", "removal: Confirmed"
		held, passes                = true, false
	)
	at := func(n int32, confirm ...string) *workloads.Workload { return memory.StatefulSet("a", n, confirm...) }
	const two, moved = "sets: [{name: hot, count: 5}, {name: warm, count: 2}]", "sets: [{name: hot, count: 3}]"
	many := "sets: [" + strings.Repeat("{name: x}, ", 3000) + "{name: y, count: %d}]"
	for name, tt := range map[string]struct {
		role          string
		before, after *workloads.Workload
		held          bool
	}{
		"below the floor":         {bounded, at(5), at(1), held},
		"above the limit":         {bounded, at(5), at(8), held},
		"inside":                  {bounded, at(5), at(3), passes},
		"up toward the floor":     {bounded + ", scaleUp: {allow: Never}", at(1), at(2), passes},
		"down toward the limit":   {bounded, at(9), at(8), passes},
		"that, under a step rule": {bounded + ", " + confirmed, at(9), at(8), held},
		"from 0":                  {bounded + ", scaleUp: {maxStep: 1}, " + confirmed, at(0), at(7), passes},
		"from 0 past the limit":   {bounded, at(0), at(8), held},
		"against a step rule":     {confirmed, at(5), at(4), held},
		"the other way":           {confirmed, at(5), at(6), passes},
		"Audit":                   {bounded + ", enforcement: Audit", at(5), at(1), passes},
		"Warn":                    {bounded + ", directWrites: Warn", at(5), at(1), passes},
		"Clamp":                   {bounded + ", directWrites: Clamp", at(5), at(1), held},
		"an unknown floor":        {"floorExpression: owner.spec.nothing", at(5), at(4), held},
		"confirmed":               {bounded, at(5), at(1, "5-to-1"), passes},
		"confirmed beforehand":    {bounded, at(5, " 5-to-1"), at(1, " 5-to-1"), passes},
		"another confirmation":    {bounded, at(5), at(1, "5-to-2"), held},
		"only the confirmation":   {confirmed + ", " + removal, at(5), at(5, "5-to-1"), passes},
		"the first ordinal":       {bounded, at(5), statefulSet("", "replicas: 5, ordinals: {start: 3}"), held},
		"that, confirmed":         {bounded, at(5), statefulSet(confirming("5-to-2"), "replicas: 5, ordinals: {start: 3}"), passes},
		"a deletion":              {bounded, at(5), nil, passes},
		"a removal":               {removal, at(5), nil, held},
		"a removal at 0":          {removal, at(0), nil, passes},
		"a confirmed removal":     {removal, at(5, "5-to-0"), nil, passes},
		"labelled out":            {removal, at(5), statefulSet("labels: {role: other}", "replicas: 5"), held},
		"another label":           {removal, at(5), statefulSet("labels: {role: r, version: two}", "replicas: 5"), passes},
		"out of the match": {removal + `, workloads: {name: a, match: "!('paused' in workload.metadata.labels)"}`,
			at(5), statefulSet("labels: {role: r, paused: soon}", "replicas: 5"), held},
		"a label that the match does not read": {removal + `, workloads: {name: a, match: "!('paused' in workload.metadata.labels)"}`,
			at(5), statefulSet("labels: {version: two}", "replicas: 5"), passes},

		"a count":                  {sized + ", floor: 3", resource("", "size: {wanted: 5}"), resource("", "size: {wanted: 1}"), held},
		"a count inside":           {sized + ", floor: 3", resource("", "size: {wanted: 5}"), resource("", "size: {wanted: 4}"), passes},
		"to its default":           {sized + ", floor: 4", resource("", "size: {wanted: 5}"), resource("", "size: {}"), held},
		"another field":            {sized + ", floor: 3, " + removal, resource("", "size: {wanted: 5}"), resource("", "size: {wanted: 5}, image: two"), passes},
		"a count of another type":  {sized + ", floor: 3", resource("", "size: {wanted: 5}"), resource("", "size: {wanted: many}"), held},
		"a list in place of a map": {sized + ", floor: 3", resource("", "size: {wanted: 5}"), resource("", "size: [5]"), held},
		"entries":                  {inList + ", floor: 7", resource("", two), resource("", moved), held},
		"reordered":                {inList + ", floor: 7", resource("", two), resource("", "sets: [{name: warm, count: 2}, {name: hot, count: 5}]"), passes},
		"one of two confirmed":     {inList + ", floor: 7", resource("", two), resource(confirming("hot:5-to-3"), moved), held},
		"both confirmed":           {inList + ", floor: 7", resource("", two), resource(confirming("hot:5-to-3, warm:2-to-0"), moved), passes},
		"an entry stops matching":  {inList + ", floor: 7", resource("", two), resource("", strings.Replace(two, "5", "5, votes: false", 1)), held},
		"an entry's other field":   {inList + ", floor: 7", resource("", two), resource("", strings.Replace(two, "5", "5, heap: large", 1)), passes},
		"a map's entry":            {inMap + ", floor: 5", resource("", "groups: {x: {count: 5}}"), resource("", "groups: {x: {count: 4}}"), held},
		"a map's, confirmed":       {inMap + ", floor: 5", resource("", "groups: {x: {count: 5}}"), resource(confirming("x:5-to-4"), "groups: {x: {count: 4}}"), passes},
		"thousands of entries":     {inList + ", floor: 7", resource("", two), resource("", fmt.Sprintf(many, 1)), held},
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t).guard()
			l.Put(tt.before)
			l.role(tt.role)
			l.pass(time.Second)
			w := bounds.Write{Before: l.Now().Workloads[tt.before.Name], After: tt.after}
			if got := l.holds(w, false); got != tt.held {
				t.Errorf("it is held: %t\n%s", got, l.conditions("r"))
			}
			if tt.after == nil && l.holds(bounds.Write{Before: w.Before, Orphans: true}, false) {
				t.Error("a deletion that orphans is held")
			}
		})
	}
}

func TestASpentConfirmationIsListed(t *testing.T) {
	l := lead(t, 5).guard()
	l.role("scaleDown: {allow: Confirmed}")
	for _, count := range []int32{3, 5} {
		l.passes(memory.StatefulSet("a", count, "5-to-3"))
		l.pass(2 * time.Second)
	}
	again := memory.StatefulSet("a", 3, "5-to-3")
	if !l.holds(bounds.Write{Before: l.Now().Workloads["a"], After: again}, false) {
		t.Error("it works a second time")
	} else if l.holds(bounds.Write{Before: memory.StatefulSet("a", 5), After: again}, false) {
		t.Error("it does not work when it is written anew")
	}
}

// kube-apiserver would fail such a write while Plimsoll is up too, and show its writer the list.
func TestNoObjectMakesTheListFail(t *testing.T) {
	each := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	const small = "size: {wanted: 5}, sets: [{name: x, count: 5}], groups: {x: {count: 5}}"
	objects := []*workloads.Workload{resource("", small)}
	for _, value := range []string{"null", "5", "1.5", "text", "true", "[]", "[5]", "[[5]]", "{}", "{x: 5}", "{x: [5]}", "{x: null}",
		"[{name: [x], count: -1}]", "[{name: 5, count: 99999999999}, null]", "{wanted: [5], x: {count: {}, votes: []}}"} {
		objects = append(objects, resource("", fmt.Sprintf("size: %s, sets: %[1]s, groups: %[1]s", value)))
	}
	for _, key := range []string{strings.Repeat("k", 250), strings.Repeat("k", 900)} {
		for _, annotation := range []string{each(400, "%d-to-1"), strings.Repeat(",", 4000), strings.Repeat(":", 4000), strings.Repeat("x", 200_000)} {
			objects = append(objects, resource(confirming(annotation)+", finalizers: ["+strings.Repeat("f,", 5000)+"]",
				fmt.Sprintf("sets: [%s], groups: {%s}", each(50, fmt.Sprint("{name: ", key, "%d, count: ", len(objects), "}")), each(50, fmt.Sprint(key, "%d: {count: ", len(objects), "}")))))
		}
	}
	for _, selects := range []string{sized, inList, inMap, strings.Replace(sized, "name: s", `name: s, match: "has(workload.spec.sets.x.y) || true"`, 1)} {
		l := lead(t).guard()
		l.Put(objects[0])
		l.role(selects + ", floor: 5, removal: Confirmed")
		l.pass(time.Second)
		if err := l.hooks.Validate(); err != nil || !l.holds(bounds.Write{Before: objects[0]}, false) {
			t.Fatal("the object is not listed:", err)
		}
		for i, object := range objects {
			l.holds(bounds.Write{Before: object}, false)
			l.holds(bounds.Write{Before: objects[0], After: object}, false)
			l.holds(bounds.Write{Before: object, After: objects[(i+1)%len(objects)]}, false)
		}
	}
}

// The list may hold what the decision would pass, and never the other way round.
func TestWhatTheListPassesTheDecisionPasses(t *testing.T) {
	const onlyIf = `onlyIf: [{rule: "step.to == 3", message: m}]`
	var passed, held int
	rapid.Check(t, func(t *rapid.T) {
		one := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
		some := func(choices ...string) (spec string) {
			for _, choice := range choices {
				if rapid.IntRange(0, 3).Draw(t, choice) == 0 {
					spec += choice + ", "
				}
			}
			return spec
		}
		count := func() int { return rapid.SampledFrom([]int{0, 0, 1, 2, 3, 4, 5, 7}).Draw(t, "count") }
		metadata := func() string {
			return "labels: {" + one("labels", "role: r", "role: r", "role: r, paused: soon", "role: other") + "}"
		}
		selects := one("workloads", "", "", `workloads: {selector: {matchLabels: {role: r}}, match: "!has(workload.metadata.labels.paused)"}`, sized, inList, inMap)
		draw := map[string]func(metadata string) *workloads.Workload{
			"a": func(metadata string) *workloads.Workload {
				return statefulSet(metadata, fmt.Sprint("replicas: ", count(), one("ordinals", "", "", "", ", ordinals: {start: 1}")))
			},
			"b": func(metadata string) *workloads.Workload {
				return memory.Workload(workloads.StatefulSet, "b", metadata, fmt.Sprint("replicas: ", count()))
			},
			"s": func(metadata string) *workloads.Workload {
				entry := func() string { return fmt.Sprint("count: ", count(), one("votes", "", "", "", ", votes: false")) }
				return resource(metadata, fmt.Sprintf("%s sets: [{name: x, %s}%s], groups: {x: {%s}%s}", one("size", "", "size: {},", fmt.Sprintf("size: {wanted: %d},", count())),
					entry(), one("more", "", ", {name: z, count: 2}", ", {name: x}"), entry(), one("more", "", ", z: {count: 2}")))
			},
		}
		names := strings.Fields(one("objects", "a", "a b"))
		if strings.Contains(selects, "Search") {
			names = []string{"s", "a"}
		}

		l := lead(t).guard()
		l.replica.Lookups.MaxReplicas = rapid.SampledFrom([]int32{0, 0, 4}).Draw(t, "cap")
		for i := range rapid.IntRange(1, 2).Draw(t, "roles") {
			l.Put(memory.Role(fmt.Sprint("r", i), some(
				fmt.Sprint("floor: ", count()), fmt.Sprint("hardLimit: ", count()), "removal: Confirmed",
				one("autoscaling", "autoscaling: Forbidden", "autoscaling: Exempt"), fmt.Sprintf("exemptUsers: [%q]", one("exempt", "person", "another", memory.Autoscaler)),
				fmt.Sprintf("groupRules: [{name: a, floor: %d, hardLimit: %d}]", count(), 2+count()),
				"scaleDown: {"+one("down", "allow: Confirmed", "allow: Never", "maxStep: 1", "keepReady: Majority", onlyIf)+"}",
				"scaleUp: {"+one("up", "allow: Confirmed", "allow: Never", "maxStep: 1", "interval: 1h", onlyIf)+"}",
				one("mode", "directWrites: Clamp", "directWrites: Warn", "enforcement: Audit"),
				one("rare", "stopped: true", "emergency: {replicas: 4}", "floorExpression: owner.nothing", "hardLimitExpression: owner.nothing"),
			)+selects))
		}
		// Two rounds give the groups a past, and let them grow old.
		for range 2 {
			for _, name := range names {
				l.Put(draw[name]("labels: {role: r}"))
			}
			l.pass(2 * time.Second)
			l.clock.Step(11 * time.Minute)
			l.pass(2 * time.Second)
		}

		for range 20 {
			name := one("object", names...)
			w, viaScale := bounds.Write{Before: l.Now().Workloads[name], Autoscaler: one("by", "person", "person", "autoscaler") == "autoscaler"}, false
			switch how := one("how", "edit", "edit", "scale", "delete", "orphan"); {
			case how == "scale" && name != "s":
				w.After, viaScale = w.Before.Written(int32(count()), w.Before.ResourceVersion), true
			case how == "delete", how == "orphan":
				w.Orphans = how == "orphan"
			default:
				w.After = draw[name](metadata())
			}
			if l.holds(w, viaScale) {
				held++
				continue
			}
			passed++
			w.User, w.ViaScale = memory.Review(w, viaScale).UserInfo.Username, viaScale
			verdict, err := l.replica.Judge(t.Context(), scale.Direct{Write: w, Stage: scale.Final, DryRun: true})
			// An entry in an object that has none is a creation, which the list lets pass.
			if err != nil || verdict.Action > bounds.Warn && !l.hasNoGroup(verdict.Cause.Role) {
				req := memory.Review(w, viaScale)
				t.Fatalf("the list passes\n%s\n%s\nand the decision says: %v %s", req.OldObject.Raw, req.Object.Raw, err, verdict.Message())
			}
		}
	})
	if held < passed/10 || passed < held/10 {
		t.Errorf("%d writes were held and %d passed, which tests too little", held, passed)
	}
}

func (l *leader) hasNoGroup(role string) bool {
	for name, r := range l.Now().Roles {
		if (role == "" || name == role) && len(r.Status.Groups) > 0 {
			return false
		}
	}
	return true
}
