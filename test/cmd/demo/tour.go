package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/collector"
)

const (
	atFloor = "Requested 1 replica, granted 3: role datanode has a floor of 3."
	atLimit = "Requested 9 replicas, granted 6: role datanode has a hard limit of 6."
)

// tour stops at the first thing that differs, and keeps it in err.
type tour struct {
	ctx     context.Context
	cluster *cluster.Cluster
	spans   *collector.Collector
	err     error
}

func (t *tour) give() {
	t.say("Four datanodes, and a role that says they work with 3 to 6.")
	t.do("apply -f docs/tour/datanode.yaml -f docs/tour/role.yaml", "scalingrole.plimsoll.io/datanode created")
	t.do("wait --for=condition=Ready scalingrole/datanode", "condition met")

	t.say("An HPA on the StatefulSet itself is a finding. The plugin moves it over to the Scaler.")
	t.do("apply -f docs/tour/hpa.yaml", "BypassesScaler")
	t.do("plimsoll adopt datanode", "now targets Scaler datanode")

	t.say("The load falls, and the HPA asks for 1.")
	t.do(`patch configmap dial -p {"data":{"load":"1"}}`, "patched")
	t.await("events --for hpa/datanode --types Warning", atFloor)
	t.await("get scalers", "datanode 3 3 3 6 Floor")

	t.say("The load rises, and the HPA asks for 9.")
	t.do(`patch configmap dial -p {"data":{"load":"9"}}`, "patched")
	t.await("get scalers", "datanode 6 6 3 6 HardLimit")
	t.await("events --for scaler/datanode", atFloor, atLimit)

	t.say("The last refusal's trace, as it arrived by OTLP.")
	t.showTrace(t.await("get scaler datanode -o jsonpath={.status.lastRefusal.traceID}"))

	t.say("A direct write meets the same bounds.")
	t.do("scale statefulset datanode --replicas 1", "Forbidden", "Nothing was changed", "has a floor of 3")

	t.say("A step rule says how the count may move. 3 is within the bounds, and too far in one step.")
	t.do(`patch scalingrole datanode --type merge -p {"spec":{"scaleDown":{"maxStep":1}}}`, "patched")
	t.do("scale statefulset datanode --replicas 3", "Forbidden", "by at most 1 at a time", "A count of 5 would pass now")
	t.do("plimsoll scale datanode --replicas 3 --dry-run", "from 6 to 5", "from 4 to 3")
	t.await("plimsoll status", "datanode", "RangeOutsideBounds")
}

func (t *tour) say(text string) {
	if t.err == nil {
		fmt.Printf("\n# %s\n", text)
	}
}

// do runs kubectl once, and shows it.
func (t *tour) do(command string, want ...string) { t.kubectl(0, command, want) }

// await runs kubectl until its output has what is wanted, and shows that run.
func (t *tour) await(command string, want ...string) string {
	return t.kubectl(time.Minute, command, want)
}

func (t *tour) kubectl(patience time.Duration, command string, want []string) (out string) {
	if t.err != nil {
		return ""
	}
	args := strings.Fields(command)
	shown := slices.Clone(args)
	for i, arg := range shown {
		if strings.Contains(arg, "{") {
			shown[i] = "'" + arg + "'"
		}
	}
	fmt.Println("$ kubectl", strings.Join(shown, " "))
	t.poll(patience, func() error {
		// A refusal is a failure of kubectl, so the output alone is judged.
		out, _ = t.cluster.Run(t.ctx, "", "kubectl", args...)
		words := strings.Join(strings.Fields(out), " ")
		if i := slices.IndexFunc(want, func(part string) bool { return !strings.Contains(words, part) }); i >= 0 {
			return fmt.Errorf("kubectl %s did not print %q", command, want[i])
		}
		return nil
	})
	fmt.Println(strings.TrimRight(out, "\n"))
	return out
}

func (t *tour) poll(patience time.Duration, check func() error) {
	deadline := time.Now().Add(patience)
	for t.err = check(); t.err != nil && t.ctx.Err() == nil && time.Now().Before(deadline); t.err = check() {
		time.Sleep(250 * time.Millisecond)
	}
}

func (t *tour) showTrace(id string) {
	if t.err != nil {
		return
	}
	var root, write *collector.Span
	t.poll(time.Minute, func() error {
		root, write = t.spans.Span(id, "plimsoll.scale"), t.spans.Span(id, "plimsoll.write")
		if root == nil || write == nil || write.Parent != root.ID || !strings.HasPrefix(root.Attributes["plimsoll.message"], atLimit) {
			return fmt.Errorf("trace %q lacks the refusal, or the write under it", id)
		}
		return nil
	})
	if t.err != nil {
		return
	}
	for depth, span := range []*collector.Span{root, write} {
		indent := strings.Repeat("  ", depth)
		fmt.Println(indent + span.Name)
		for _, key := range slices.Sorted(maps.Keys(span.Attributes)) {
			if strings.HasPrefix(key, "plimsoll.") {
				fmt.Printf("%s  %s = %s\n", indent, key, span.Attributes[key])
			}
		}
	}
}
