package controller

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

var histories = flag.Uint64("histories", 60, "How many histories each property is tried on.")

// product is some StatefulSets with pods, and a person who writes to them at random and confirms nothing.
type product struct {
	*leader
	*rand.Rand
	names []string
	// pods says of each group's ordinals whether the pod is ready.
	pods map[string]map[int32]bool
	// members is the most pods of each group that have been ready at once.
	members map[string]int
	log     []string
}

func newProduct(t *testing.T, seed uint64) *product {
	p := &product{leader: lead(t), Rand: rand.New(rand.NewPCG(seed, 0)), pods: map[string]map[int32]bool{}, members: map[string]int{}}
	p.names = []string{"a", "b", "c"}[:1+p.IntN(3)]
	for _, name := range p.names {
		p.pods[name] = map[int32]bool{}
	}
	p.Pods = func(w *workloads.Workload) (pods []corev1.Pod) {
		for _, ordinal := range slices.Sorted(maps.Keys(p.pods[w.Name])) {
			pod := memory.Pods(w.Name, map[bool]string{true: ".", false: "x"}[p.pods[w.Name][ordinal]])[0]
			pod.Name = fmt.Sprint(w.Name, "-", ordinal)
			pods = append(pods, pod)
		}
		return pods
	}
	return p
}

func (p *product) ready(name string, where func(ordinal int32) bool) (n int) {
	for ordinal, ready := range p.pods[name] {
		if ready && where(ordinal) {
			n++
		}
	}
	return n
}

func anywhere(int32) bool { return true }

// statefulSet makes one with the status that its pods give it.
func (p *product) statefulSet(name string, replicas, first int32) *workloads.Workload {
	w := memory.Workload(workloads.StatefulSet, name, "", fmt.Sprintf("replicas: %d, ordinals: {start: %d}", replicas, first))
	if p.Now().Workloads[name] != nil {
		w.Observed, w.Ready = int32(len(p.pods[name])), int32(p.ready(name, anywhere))
	}
	return w
}

func runs(w *workloads.Workload) func(int32) bool {
	return func(ordinal int32) bool { return ordinal >= w.FirstOrdinal && ordinal < w.FirstOrdinal+w.Replicas }
}

// run plays the StatefulSet controller and the kubelet. Each pod ends up ready with some chance.
func (p *product) run(chance float64) {
	for _, name := range p.names {
		if w := p.Now().Workloads[name]; w != nil {
			clear(p.pods[name])
			for i := range w.Replicas {
				p.pods[name][w.FirstOrdinal+i] = p.Float64() < chance
			}
			p.Put(p.statefulSet(name, w.Replicas, w.FirstOrdinal))
			p.members[name] = max(p.members[name], p.ready(name, anywhere))
		}
	}
	p.log = append(p.log, fmt.Sprint("pods ", p.pods))
	p.pass(time.Second)
}

// write makes one write, and returns how many ready pods it has taken.
func (p *product) write() (taken int) {
	name, replicas := p.names[p.IntN(len(p.names))], p.Int32N(8)
	before, kind := p.Now().Workloads[name], p.IntN(10)
	was, first := p.ready(name, anywhere), cmp.Or(before, &workloads.Workload{}).FirstOrdinal
	switch {
	case before != nil && kind < 2:
		verdict, err := p.replica.Admit(p.Context(), bounds.Write{Before: before, Orphans: kind == 0})
		if p.log = append(p.log, fmt.Sprint("delete ", name, ", orphaning ", kind == 0, ": ", verdict.Action)); err == nil && verdict.Action != bounds.Deny {
			if p.Remove(before); kind == 1 {
				clear(p.pods[name])
			}
		}
	case before != nil && kind < 5:
		granted, err := p.replica.Scale(p.Context(), []string{memory.Autoscaler, "person"}[kind%2], name, replicas)
		p.log = append(p.log, fmt.Sprint("ask for ", name, "=", replicas, ": ", granted, " ", err))
	default:
		if kind == 9 {
			first, replicas = p.Int32N(4), cmp.Or(before, &workloads.Workload{Replicas: replicas}).Replicas
		}
		p.log = append(p.log, fmt.Sprint("write ", name, "=", replicas, " from ", first, ": ", p.apply(p.statefulSet(name, replicas, first))))
	}
	if w := p.Now().Workloads[name]; w != nil {
		maps.DeleteFunc(p.pods[name], func(ordinal int32, _ bool) bool { return !runs(w)(ordinal) })
	}
	return was - p.ready(name, anywhere)
}

// detours looks for a sequence of writes that gets round a step rule. spoil plants a fault, or is nil.
func detours(t *testing.T, spoil func(*ledger.Ledger)) (found string, taken int) {
	for seed := range *histories {
		p, rule := newProduct(t, seed), []string{"allow: Confirmed", "allow: Never", "keepReady: Majority"}[seed%3]
		p.Spoil = spoil
		p.role("removal: Confirmed, scaleDown: {" + rule + "}")
		for _, name := range p.names {
			p.passes(p.statefulSet(name, 1+p.Int32N(7), 0))
		}
		for p.run(1); len(p.log) < 40; {
			lost := p.write()
			var ready, members int
			for _, name := range p.names {
				ready, members = ready+p.ready(name, anywhere), members+p.members[name]
			}
			if taken += lost; lost > 0 && (seed%3 < 2 || 2*ready <= members) {
				return fmt.Sprintf("seed %d, %s: %d of %d members are left ready by\n%s", seed, rule, ready, members, strings.Join(p.log, "\n")), taken
			} else if p.IntN(2) == 0 {
				p.run([]float64{1, 1, 0.7, 0}[p.IntN(4)])
			}
		}
	}
	return "", taken
}

func TestNoDetourGetsRoundAStepRule(t *testing.T) {
	t.Parallel()
	if found, taken := detours(t, nil); found != "" || taken == 0 {
		t.Fatalf("%d ready pods were taken. %s", taken, found)
	}
	if found, _ := detours(t, func(l *ledger.Ledger) { l.Seen = nil }); found == "" {
		t.Error("a ledger that remembers nothing was not caught")
	}
}

func TestAnInstallARestoreAndARestartAreNeverHeld(t *testing.T) {
	t.Parallel()
	rules := []string{"", "allow: Never", "allow: Confirmed", "maxStep: 1", "interval: 24h", "whenSettled: true"}
	for seed := range *histories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p := newProduct(t, seed)
			spec := fmt.Sprintf("floor: %d, removal: Confirmed, scaleUp: {%s}, scaleDown: {keepReady: Majority, %s}", p.IntN(4), rules[p.IntN(6)], rules[p.IntN(6)])
			// each writes the groups in any order, up to three minutes apart, while few pods are ready.
			each := func(p *product, counts []int32) {
				for _, i := range p.Perm(len(p.names)) {
					p.passes(p.statefulSet(p.names[i], counts[i], 0))
					p.run(0.3)
					p.pass(time.Duration(p.IntN(180)) * time.Second)
				}
				p.run(1)
				p.settles(counts...)
				p.pass(time.Hour)
			}
			random := func() []int32 { return []int32{3 + p.Int32N(5), 1 + p.Int32N(7), 1 + p.Int32N(7)}[:len(p.names)] }
			counts := random()
			p.role(spec)
			each(p, counts)

			restored := newProduct(t, seed)
			if err := restored.replica.Create(t.Context(), memory.Backup(p.Now().Ledgers["r"])); err != nil {
				t.Fatal(err)
			}
			restored.Put(memory.Backup(p.Now().Roles["r"]))
			each(restored, counts)

			p.role(spec + ", stopped: true")
			p.settles(make([]int32, len(counts))...)
			p.run(1)
			p.role(spec)
			p.settles(counts...)
			p.run(1)

			// A restart by hand, and then an install of another size over what the ledger remembers.
			for _, name := range p.names {
				p.Put(p.statefulSet(name, 0, 0))
			}
			p.run(1)
			each(p, counts)
			for _, name := range p.names {
				p.Remove(p.Now().Workloads[name])
				clear(p.pods[name])
			}
			p.pass(time.Minute)
			each(p, random())
		})
	}
}

func TestMajorityForgetsOnlyMembersThatWereDropped(t *testing.T) {
	for name, c := range map[string]struct {
		rules, confirm string
		want           int32
	}{
		"nothing says so":    {"", "", 4},
		"a true leaveWhen":   {", leaveWhen: 'true'", "", 2},
		"a confirmed 4 to 3": {"", "4-to-3", 2},
	} {
		t.Run(name, func(t *testing.T) {
			l := lead(t, 7)
			l.role("scaleDown: {maxStep: 1, keepReady: Majority" + c.rules + "}")
			if c.confirm != "" {
				l.Put(memory.StatefulSet("a", 7, c.confirm))
			}
			for range 8 {
				l.pass(time.Second)
				if _, err := l.replica.Scale(t.Context(), "person", "a", 0); err != nil {
					t.Fatal(err)
				}
			}
			l.settles(c.want)
		})
	}
}

func TestOnlyAGroupThatWasNeverReadyIsRemovedFreely(t *testing.T) {
	p := newProduct(t, 0)
	p.names = []string{"a"}
	p.role("removal: Confirmed")
	for _, chance := range []float64{0, 1} {
		p.passes(p.statefulSet("a", 2, 0))
		p.run(chance)
		p.run(0)
		if denial := p.remove("a"); (denial == "") != (chance == 0) {
			t.Errorf("with pods that were ready by a chance of %v, the answer is %q", chance, denial)
		}
		clear(p.pods["a"])
	}
}

func TestAChangeOfOrdinalsHidesNoRise(t *testing.T) {
	p := newProduct(t, 0)
	p.Put(p.statefulSet("a", 3, 0))
	p.role("hardLimit: 4")
	p.Put(memory.Role("audited", "enforcement: Audit, floor: 3"))
	p.says(p.apply(p.statefulSet("a", 9, 1)), "hard limit of 4")
	p.passes(p.statefulSet("a", 4, 1))
}

func TestAGroupThatJoinsARunningRoleTakesAStepUp(t *testing.T) {
	l := lead(t, 2)
	l.role("floor: 3, scaleUp: {allow: Never}")
	l.pass(11 * time.Minute)
	l.says(l.apply(memory.StatefulSet("b", 3)), "role r never scales up", "A count of 1 would pass now")
	l.passes(memory.StatefulSet("b", 1))
	l.passes(memory.StatefulSet("c", 0))
	l.says(l.apply(memory.StatefulSet("c", 1)), "role r never scales up")
}

func TestASecondChangeOfOrdinalsCannotOutrunTheLeader(t *testing.T) {
	l := lead(t)
	from := func(first int) *workloads.Workload {
		return statefulSet(confirming("3-to-2"), fmt.Sprintf("replicas: 3, ordinals: {start: %d}", first))
	}
	l.Put(from(0))
	l.role("scaleDown: {allow: Confirmed}")
	l.pass(2 * time.Second)
	l.passes(from(1))
	l.says(l.apply(from(2)), "has been used")
}
