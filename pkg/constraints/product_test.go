package constraints

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// asking is a role whose one group has a pod for each character: . is ready, x is not, s is ready and silent, and
// X is neither ready nor answering. The product counts some members, or for -1 no pod has said.
func asking(row string, members int32, asked Asked) State {
	pods := &Pods{Ordered: true}
	for i, c := range row {
		pod := Pod{Name: "a-" + string(rune('0'+i)), Index: int32(i), Scheduled: true, Ready: c == '.' || c == 's'}
		if c == 's' || c == 'X' {
			pod.Silent = "did not answer"
		}
		pods.Items = append(pods.Items, pod)
	}
	reading := Reading{Value: members, Asks: true}
	if members < 0 {
		reading = Reading{Objection: "no pod answered", Asks: true}
	}
	return State{Roles: []Role{{
		Name: "r", Groups: []Group{{Name: "a", Replicas: int32(len(row)), Pods: pods}},
		Down: StepRules{KeepMajority: true, Members: true}, Product: Product{Asked: asked, Members: reading},
	}}}
}

func TestMajorityIsOfWhatTheProductCounts(t *testing.T) {
	for _, c := range []struct {
		row                         string
		members, requested, granted int32
		confirming                  bool
		says                        string
	}{
		{".....", 5, 1, 3, false, "a majority of 5"},
		{"...", 5, 2, 3, false, "the product counts 5 members"},
		{"...", 5, 2, 3, true, "a majority of 5"},
		{"...", 3, 2, 2, false, ""},
		{".x", 1, 1, 1, false, ""},
		{".s...", 5, 3, 4, false, "pod a-1 did not answer"},
		{"..x", 5, 2, 2, false, ""},
		{"..X", 5, 2, 3, false, "pod a-2 did not answer"},
		{"sssss", -1, 4, 5, false, "unknown (no pod answered)"},
		{"sssss", -1, 1, 3, true, "a majority of 5"},
	} {
		d := asking(c.row, c.members, AskedNow).Answer(Request{Group: "a", Replicas: c.requested, Confirming: c.confirming})
		if d.Granted != c.granted || d.NeedsPods || !strings.Contains(d.Message(), c.says) {
			t.Errorf("%+v: %s", c, d.Message())
		}
	}
}

func TestOldAnswersOnlyHoldAnAutoscaler(t *testing.T) {
	for _, c := range []struct {
		members               int32
		autoscaler, needsPods bool
	}{{5, true, false}, {3, true, true}, {5, false, true}, {3, false, true}} {
		if d := asking("...", c.members, AskedEarlier).Answer(Request{Group: "a", Replicas: 2, Autoscaler: c.autoscaler}); d.NeedsPods != c.needsPods {
			t.Errorf("%+v: %s", c, d.Message())
		}
	}
}

func TestSilenceNeverHelpsAStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		row, members := rapid.StringMatching(`[.x]{1,9}`).Draw(t, "row"), rapid.Int32Range(1, 9).Draw(t, "members")
		ordered, request := rapid.Bool().Draw(t, "ordered"), Request{Group: "a", Replicas: rapid.Int32Range(0, 9).Draw(t, "requested")}
		silenced, left := []byte(row), int32(-1)
		for i := range silenced {
			if rapid.Bool().Draw(t, "silent") {
				silenced[i] = map[byte]byte{'.': 's', 'x': 'X'}[row[i]]
			} else {
				left = members
			}
		}
		heard, silent := asking(row, members, AskedNow), asking(string(silenced), left, AskedNow)
		heard.Roles[0].Groups[0].Pods.Ordered, silent.Roles[0].Groups[0].Pods.Ordered = ordered, ordered
		if with, without := heard.Answer(request), silent.Answer(request); without.Granted < with.Granted {
			t.Fatalf("%s: %s\n%s: %s", row, with.Message(), silenced, without.Message())
		}
	})
}

func TestOnlyIfJudgesTheStepThatTheOthersLeave(t *testing.T) {
	var seen []Step
	never := Product{OnlyIf: func(s Step) Reading { seen = append(seen, s); return Reading{Objection: "it is not met"} }}
	state := func(replicas, floor, last int32, down StepRules) State {
		g := []Group{{Name: "a", Replicas: replicas, Past: Past{Last: last}}}
		return State{Roles: []Role{
			{Name: "conditions", Groups: g, Floors: []Bound{{Value: floor}}, Down: StepRules{OnlyIf: true}, Up: StepRules{OnlyIf: true}, Product: never},
			{Name: "paced", Groups: g, Down: down},
		}}
	}
	d := state(9, 0, 0, StepRules{MaxStep: 2}).Answer(Request{Group: "a", Replicas: 1, User: "u"})
	if d.Granted != 9 || d.Cause.Reason != ReasonOnlyIf || seen[0] != (Step{Group: "a", From: 9, To: 7, User: "u"}) {
		t.Errorf("%s, after %+v", d.Message(), seen)
	}
	for name, c := range map[string]struct {
		State
		Request
		granted int32
	}{
		"confirmed":                 {state(9, 0, 0, StepRules{}), Request{Replicas: 1, Confirming: true}, 1},
		"from 0":                    {state(0, 0, 5, StepRules{}), Request{Replicas: 5}, 0},
		"an install":                {state(0, 0, 0, StepRules{}), Request{Replicas: 5, Creation: true}, 5},
		"on the way to a floor":     {state(0, 2, 5, StepRules{}), Request{Replicas: 5}, 2},
		"not smaller than it was":   {state(0, 2, 5, StepRules{Never: true}), Request{Replicas: 7}, 5},
		"a restore or an emergency": {state(0, 0, 5, StepRules{}), Request{Replicas: 5, Unpaced: true}, 5},
	} {
		if c.Group = "a"; c.Answer(c.Request).Granted != c.granted {
			t.Errorf("%s: %s", name, c.Answer(c.Request).Message())
		}
	}
}
