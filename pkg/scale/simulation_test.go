package scale_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

var (
	onlySeed  = flag.Uint64("seed", 0, "Simulate this history alone.")
	histories = flag.Uint64("histories", 1000, "How many histories each simulation runs.")
)

// story runs one history, and says what went wrong in it. spoil plants a fault, or is nil.
type story func(seed uint64, spoil func(*ledger.Ledger)) error

// simulate returns the first failure of a story.
func simulate(t *testing.T, run story, spoil func(*ledger.Ledger)) (err error) {
	for seed := cmp.Or(*onlySeed, 1); err == nil && seed <= cmp.Or(*onlySeed, *histories); seed++ {
		synctest.Test(t, func(*testing.T) {
			if err = run(seed, spoil); err != nil {
				err = fmt.Errorf("seed %d (go test ./pkg/scale -run '^%s$' -seed %d): %w", seed, t.Name(), seed, err)
			}
		})
	}
	return err
}

// holds checks a story, and then that it would have caught a planted fault.
func holds(t *testing.T, run story, fault func(*ledger.Ledger)) {
	t.Parallel()
	if err := simulate(t, run, nil); err != nil {
		t.Fatal(err)
	}
	if *onlySeed == 0 && simulate(t, run, fault) == nil {
		t.Error("the planted fault was not caught")
	}
}

// play runs some actors beside a leader.
func (s *sim) play(actors map[string]func(*actor)) {
	done := make(chan struct{})
	var acting sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(actors)) {
		acting.Add(1)
		s.start(strings.TrimRight(name, "0123456789"), func(a *actor) { defer acting.Done(); actors[name](a) })
	}
	s.lead(done)
	s.breakWatch(done)
	acting.Wait()
	close(done)
	s.running.Wait()
}

// trace lists the counts after each change to them.
func (s *sim) trace() string {
	var lines []string
	for i, w := range s.History() {
		if role := w.Roles["r"]; role != nil {
			lines = append(lines, fmt.Sprintf("%3d %s %-10s %v stopped=%t earlier=%v",
				i, w.At.Format("04:05.000"), w.By, w.Counts(), role.Spec.Stopped, cmp.Or(w.Ledgers["r"], &ledger.Ledger{}).Earlier))
		}
	}
	return strings.Join(lines, "\n")
}

var plain = memory.RoleSpec("")

func dropReservations(l *ledger.Ledger) { l.Groups, l.Direct = nil, nil }

func TestSimulatedSumHolds(t *testing.T) {
	spec := memory.RoleSpec("floor: 4, hardLimit: 9")
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) error {
		s := newSim(seed, spoil, 0.03, spec, 2, 2, 2)
		first := len(s.History())
		asks := func(groups int, ask func(*actor, string, int32) bool) func(*actor) {
			return func(a *actor) {
				for range 3 {
					ask(a, string(rune('a'+a.IntN(groups))), a.Int32N(2)*a.Int32N(7))
				}
			}
		}
		// Direct writes also go to d and e, which creates them.
		s.play(map[string]func(*actor){
			"autoscaler": asks(3, (*actor).viaScaler), "person": asks(3, (*actor).viaScaler),
			"direct1": asks(5, (*actor).directly), "direct2": asks(5, (*actor).directly),
		})
		for i, w := range s.History()[first:] {
			if sum(w) < 4 || sum(w) > 9 {
				return fmt.Errorf("the sum is %d at %d:\n%s", sum(w), first+i, s.trace())
			}
		}
		return nil
	}, dropReservations)
}

// A lone group is raised while a second is created and raised, and then while that comes and goes.
func TestSimulatedLimitHoldsAsALoneGroupGainsASecond(t *testing.T) {
	spec := memory.RoleSpec("hardLimit: 9")
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) error {
		s := newSim(seed, spoil, 0.03, spec, 1)
		asks := func(ask func(*actor, string, int32) bool) func(*actor) {
			return func(a *actor) {
				for range 5 {
					ask(a, "a", 1+a.Int32N(9))
					a.sleep(maxLag / 2)
				}
			}
		}
		s.play(map[string]func(*actor){
			"autoscaler": asks((*actor).viaScaler), "person": asks((*actor).viaScaler), "direct1": asks((*actor).directly),
			"direct2": func(a *actor) {
				for range 2 {
					a.sleep(maxLag)
					a.directly("b", a.Int32N(8))
					a.directly("b", a.Int32N(8))
					a.sleep(maxLag)
					s.Remove(groups["b"])
				}
			},
		})
		for i, w := range s.History() {
			if sum(w) > 9 {
				return fmt.Errorf("the sum is %d at %d:\n%s", sum(w), i, s.trace())
			}
		}
		return nil
	}, func(l *ledger.Ledger) { l.Lone = nil })
}

// Just as a stop ends, one group is asked for all the room. The other must get its count back all the same.
func TestSimulatedRestoreKeepsItsRoom(t *testing.T) {
	spec := memory.RoleSpec("hardLimit: 8")
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) (err error) {
		s := newSim(seed, spoil, 0.01, spec, 3, 4)
		s.play(map[string]func(*actor){"person": func(a *actor) {
			s.edit(func(spec *plimsoll.ScalingRoleSpec) { spec.Stopped = true })
			a.until(func(w *memory.World) bool { return sum(w) == 0 })
			s.edit(func(spec *plimsoll.ScalingRoleSpec) { spec.Stopped = false })
			[]func(string, int32) bool{a.viaScaler, a.directly}[seed%2]("a", 8)
			if !a.until(func(w *memory.World) bool { return w.Workloads["b"].Replicas == 4 }) {
				err = fmt.Errorf("b did not come back:\n%s", s.trace())
			}
		}})
		return err
	}, func(l *ledger.Ledger) {
		l.Earlier = slices.DeleteFunc(l.Earlier, func(e ledger.EarlierCount) bool { return e.Phase == ledger.Due })
	})
}

// until waits for the sim to reach a state, and gives up after ten minutes.
func (a *actor) until(reached func(*memory.World) bool) bool {
	for deadline, pause := time.Now().Add(10*time.Minute), time.Millisecond; !reached(a.sim.Now()); pause = min(2*pause, time.Second) {
		if a.sleep(pause); time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// insist writes a count until that succeeds.
func (a *actor) insist(group string, replicas int32) {
	a.until(func(*memory.World) bool { return a.directly(group, replicas) })
}

// A count is written just before a stop, and another as soon as the first is back. The first must
// come back, and the second must stay.
func TestSimulatedStopIsRestoredOnce(t *testing.T) {
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) (err error) {
		byOperator, spec := seed%2 == 0, plain
		if byOperator {
			spec.StoppedWhen = "owner.spec.halting"
		}
		counts := []int32{5, 4}[:1+seed/2%2]
		s := newSim(seed, spoil, 0.03, spec, counts...)
		stop := func(stopped bool) {
			if byOperator {
				s.Put(map[bool]*unstructured.Unstructured{false: running, true: halting}[stopped].DeepCopy())
			} else {
				s.edit(func(spec *plimsoll.ScalingRoleSpec) { spec.Stopped = stopped })
			}
		}
		s.play(map[string]func(*actor){"person": func(a *actor) {
			a.sleep(time.Second)
			counts[0] = a.Int32N(4)
			a.insist("a", counts[0])
			stop(true)
			for i := 0; byOperator && i < len(counts); i++ {
				a.insist(string(rune('a'+i)), 0)
			}
			// Some stops are cleared halfway.
			a.sleep([]time.Duration{50 * time.Millisecond, 5 * time.Second}[a.IntN(2)])
			stop(false)
			has := func(w *memory.World) bool {
				return w.Workloads["a"].Replicas == counts[0] && (len(counts) == 1 || w.Workloads["b"].Replicas == counts[1])
			}
			if !a.until(has) {
				err = fmt.Errorf("the counts %v did not come back", counts)
				return
			}
			// Nobody can see a write of 0 over 0, so that one waits until the stop has made its last.
			if counts[0] == 1 {
				a.until(func(w *memory.World) bool { return has(w) && !cmp.Or(w.Ledgers["r"], &ledger.Ledger{}).Owes() })
			}
			counts[0] = (counts[0] + 3) % 4
			if a.IntN(2) == 0 || !a.viaScaler("a", counts[0]) {
				a.insist("a", counts[0])
			}
			settled := func(w *memory.World) bool {
				return time.Since(w.At) > 15*time.Second && !cmp.Or(w.Ledgers["r"], &ledger.Ledger{}).Owes()
			}
			if !a.until(settled) || !has(s.Now()) {
				err = fmt.Errorf("the counts did not stay at %v", counts)
			}
		}})
		if err != nil {
			return fmt.Errorf("%w:\n%s", err, s.trace())
		}
		return nil
	}, func(l *ledger.Ledger) {
		// A count stays due when it has been restored.
		for i := range l.Earlier {
			if l.Earlier[i].Phase == ledger.Running {
				l.Earlier[i].Phase = ledger.Due
			}
			l.Earlier[i].Stop = cmp.Or(l.Earlier[i].Stop, ledger.StopBySpec)
		}
	})
}

// Every pod is ready, and stays for the whole history. So whoever asks, and however often, the role
// takes one step under an interval or whenSettled, and keeps a majority under keepReady.
func TestSimulatedStepRulesHold(t *testing.T) {
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) error {
		rules := []plimsoll.StepRules{
			{Interval: &metav1.Duration{Duration: time.Hour}}, {WhenSettled: true}, {KeepReady: plimsoll.KeepReadyMajority},
		}[seed%3]
		spec := plain
		spec.ScaleDown = &rules
		s := newSim(seed, spoil, 0.01, spec, []int32{4, 3, 3}[:1+seed/3%3]...)
		first, start := len(s.History()), s.Now()
		asks := func(ask func(*actor, string, int32) bool) func(*actor) {
			return func(a *actor) {
				for range 2 {
					group := string(rune('a' + a.IntN(len(start.Workloads))))
					ask(a, group, max(s.Now().Workloads[group].Replicas-1-a.Int32N(3), 0))
				}
			}
		}
		s.play(map[string]func(*actor){"autoscaler": asks((*actor).viaScaler), "person": asks((*actor).viaScaler), "direct": asks((*actor).directly)})
		var steps int
		for i, w := range s.History()[first:] {
			if w.At.Sub(s.History()[first].At) >= podLag {
				break
			} else if sum(w) < sum(s.History()[first+i-1]) {
				steps++
			}
			if rules.KeepReady == "" && steps > 1 || rules.KeepReady != "" && sum(w) <= sum(start)/2 {
				return fmt.Errorf("%+v is broken at %d:\n%s", rules, first+i, s.trace())
			}
		}
		return nil
	}, func(l *ledger.Ledger) { l.LastDown = metav1.MicroTime{} })
}

// A count that goes down and up again looks, beside an older ledger, as if it had never moved.
func TestSimulatedIntervalSeesARoundTrip(t *testing.T) {
	spec := memory.RoleSpec("scaleUp: {interval: 1h}")
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) error {
		return newSim(seed, spoil, 0.05, spec, 3).raceRoundTrip(5, 2)
	}, func(l *ledger.Ledger) { l.Seen = nil })
}

func TestSimulatedConfirmationIsSpentByARoundTrip(t *testing.T) {
	spec, confirmed := memory.RoleSpec("scaleDown: {allow: Confirmed}"), memory.StatefulSet("a", 5, "5-to-3")
	holds(t, func(seed uint64, spoil func(*ledger.Ledger)) error {
		s := newSim(seed, spoil, 0.05, spec, 5)
		s.Put(new(*confirmed))
		return s.raceRoundTrip(3, 3)
	}, func(l *ledger.Ledger) { l.Spent = nil })
}

// raceRoundTrip has a person ask for a count, while direct writes take the lone group to another and
// back. The role's rules must allow one step in the person's direction.
func (s *sim) raceRoundTrip(asked, via int32) error {
	first, start := len(s.History()), sum(s.Now())
	s.play(map[string]func(*actor){
		"person": func(a *actor) { a.viaScaler("a", asked) },
		"direct": func(a *actor) { a.directly("a", via); a.directly("a", start) },
	})
	var steps int
	for i, w := range s.History()[first:] {
		if cmp.Compare(sum(w), sum(s.History()[first+i-1])) == cmp.Compare(asked, start) {
			steps++
		}
	}
	if steps > 1 {
		return fmt.Errorf("there are %d steps towards %d:\n%s", steps, asked, s.trace())
	}
	return nil
}

func TestMain(m *testing.M) {
	klog.SetLogger(klog.Logger{})
	m.Run()
}
