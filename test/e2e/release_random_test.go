//go:build e2e

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

var (
	upgrades = flag.Int("upgrades", 12, "How many random Helm upgrades to make under each kind of apply.")
	seed     = flag.Uint64("seed", 1, "The seed of those upgrades.")
)

// randomRelease has three roles with the same rules. The first letter of a group's name says which it is in:
// s for a StatefulSet, d for a Deployment in another namespace, and l for an entry of a Lake.
type randomRelease struct {
	space
	other    space
	random   *rand.Rand
	rendered map[string]int
	kept     map[string]bool
}

const releaseFloor, releaseLimit, releaseStep = 3, 8, 3

func (r *randomRelease) roles(enforcement string) {
	rules := fmt.Sprintf("autoscaling: Forbidden, floor: %d, hardLimit: %d, scaleDown: {maxStep: %d}, enforcement: %s", releaseFloor, releaseLimit, releaseStep, enforcement)
	r.apply("%s", roleManifest("s", rules))
	r.other.apply("%s", roleManifest("d", "workloads: {kind: Deployment, selector: {matchLabels: {role: r}}}, "+rules))
	r.apply("%s", roleManifest("l", "workloads: {apiVersion: test.plimsoll.io/v1, kind: Lake, name: lake, counts: {path: .spec.workers.roleGroups.*.replicas}}, "+rules))
}

func (r *randomRelease) manifests() string {
	var own, sub []any
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(r.rendered)) {
		w := workload{name: name, replicas: r.rendered[name]}
		if name[0] == 'l' {
			entries = append(entries, name+": {zone: z"+strings.TrimSuffix(fmt.Sprint(", replicas: ", w.replicas), ", replicas: -1")+"}")
			continue
		}
		metadata := "metadata: {"
		if name[0] == 'd' {
			w.kind, metadata = "Deployment", metadata+"namespace: "+r.other.ns+", "
		}
		if r.kept[name] {
			metadata += "annotations: {helm.sh/resource-policy: keep}, "
		}
		switch manifest := strings.Replace(w.String(), "metadata: {", metadata, 1); r.random.IntN(3) {
		case 0:
			own = append(own, manifest)
		case 1:
			sub = append(sub, manifest)
		default:
			item, err := json.Marshal(r.parse(manifest).Object)
			r.check(err)
			own = append(own, `{"apiVersion": "v1", "kind": "List", "items": [`+strings.Replace(string(item), r.ns, map[bool]string{true: r.other.ns, false: r.ns}[name[0] == 'd'], 1)+"]}")
		}
	}
	own = append(own, "{apiVersion: test.plimsoll.io/v1, kind: Lake, metadata: {name: lake}, spec: {workers: {roleGroups: {"+strings.Join(entries, ", ")+"}}}}")
	return chartOf(own...) + subchart + "\n" + chartOf(sub...)
}

func (r *randomRelease) live() map[string]int {
	counts := map[string]int{}
	const format = `-o=jsonpath={range.items[*]}{.metadata.name}={.spec.replicas},{end}`
	for item := range strings.SplitSeq(r.kubectl("get sts "+format)+r.other.kubectl("get deployments "+format), ",") {
		if name, count, ok := strings.Cut(item, "="); ok {
			counts[name], _ = strconv.Atoi(count)
		}
	}
	lake := r.parse("{apiVersion: test.plimsoll.io/v1, kind: Lake}")
	r.check(r.get("lake", lake))
	groups, _, _ := unstructured.NestedMap(lake.Object, "spec", "workers", "roleGroups")
	for name := range groups {
		count, found, _ := unstructured.NestedInt64(groups, name, "replicas")
		if counts[name] = int(count); !found {
			counts[name] = 1
		}
	}
	return counts
}

// change edits the chart, or a live count behind its back.
func (r *randomRelease) change() string {
	role := string("sdl"[r.random.IntN(3)])
	one, other, count := fmt.Sprint(role, r.random.IntN(3)), fmt.Sprint(role, r.random.IntN(3)), r.random.IntN(6)
	was, rendered := r.rendered[one]
	switch kind := r.random.IntN(8); {
	case !rendered, kind < 2:
		r.rendered[one] = count
	case kind == 2:
		r.rendered[one] = unset
	case kind == 3:
		delete(r.rendered, one)
	case kind == 4:
		r.rendered[one], r.rendered[other] = max(r.rendered[other], 0), was
	case kind == 5:
		delete(r.rendered, one)
		r.rendered[other] = was
	case kind == 6:
		r.kept[one] = !r.kept[one]
	default:
		// The guard does not see Plimsoll's own writes.
		as, command := " --as=system:serviceaccount:"+cluster.Namespace+":plimsoll --as-group=system:masters", fmt.Sprintf("scale sts/%s --replicas=%d", one, count)
		in := map[bool]space{true: r.other, false: r.space}[role == "d"]
		command = cmp.Or(map[string]string{
			"d": strings.Replace(command, "sts", "deployment", 1),
			"l": fmt.Sprintf(`patch lake lake --type=json -p [{"op":"add","path":"/spec/workers/roleGroups/%s/replicas","value":%d}]`, one, count),
		}[role], command)
		// The last upgrade may have failed before it made the group.
		_, _ = in.try("", strings.Fields(command+as)...)
		return command
	}
	return fmt.Sprint(r.rendered, r.kept)
}

// breaks says which rule a change has broken, with none of Plimsoll's code. excusable is set where the rules leave the verdict open.
// No pod becomes ready here, so a step back to the lowest count that a group has had may be free.
func breaks(lowest, before, after map[string]int) (rule string, excusable bool) {
	for _, role := range "sdl" {
		var was, is, removed, lowered, beyond, raised int
		for name := range maps.Keys(mergedKeys(before, after)) {
			if name[0] != byte(role) {
				continue
			}
			now, stays := after[name]
			if was, is = was+before[name], is+now; !stays {
				removed += before[name]
			}
			// A workload that goes takes no step, and an entry does.
			if stays || role == 'l' {
				lowered, raised = lowered+max(before[name]-now, 0), raised+max(now-before[name], 0)
				beyond += max(lowest[name]-now, 0)
			}
		}
		switch {
		case lowered > releaseStep:
			rule, excusable = string(role)+": maxStep", beyond <= releaseStep
		case raised > 0 && is+removed > releaseLimit:
			rule, excusable = string(role)+": hardLimit", was > releaseLimit
		case lowered > 0 && is < releaseFloor:
			rule, excusable = string(role)+": floor", was < releaseFloor || removed > 0
		}
		if rule != "" && !excusable {
			return rule, false
		}
	}
	return rule, excusable
}

func mergedKeys(a, b map[string]int) map[string]int {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

func TestTheVerdictAgreesWithHelm(t *testing.T) {
	eachApply(t, func(s space, apply string) {
		r := &randomRelease{space: s, other: alone(s.T), random: rand.New(rand.NewPCG(*seed, uint64(len(apply)))), kept: map[string]bool{},
			rendered: map[string]int{"s0": 3, "s1": 2, "d0": 2, "d1": 3, "l0": 3, "l1": 2}}
		s.upgrades(r.manifests(), apply)
		outcomes, lowest := map[string]int{}, r.live()
		look := func() map[string]int {
			counts := r.live()
			for name := range lowest {
				lowest[name] = min(lowest[name], counts[name])
			}
			return counts
		}
		for i := range *upgrades {
			r.roles("Enforce")
			var history []string
			for range 1 + r.random.IntN(2) {
				history = append(history, r.change())
			}
			flags := []string{apply}
			if r.random.IntN(3) == 0 {
				flags = append(flags, map[bool]string{true: "--force-conflicts", false: "--force-replace"}[strings.HasSuffix(apply, "true")])
			}
			manifests, before := r.manifests(), look()
			out, err := s.upgrade(manifests, flags...)
			outcome := "passed"
			switch {
			case strings.Contains(out, "Plimsoll refuses"):
				outcome = "refused"
				s.equal(before, r.live())
				// What would have happened, does.
				r.roles("Audit")
				_, err = s.upgrade(manifests, flags...)
			case strings.Contains(out, "It is not known whether Helm will be refused"):
				outcome = "warned"
			case strings.Contains(out, "denied the request"):
				outcome = "refused in part"
			}
			least, after := maps.Clone(lowest), look()
			rule, excusable := breaks(least, before, after)
			if outcomes[outcome]++; outcome == "refused in part" || outcome == "refused" && rule == "" && err == nil || outcome == "passed" && rule != "" && !excusable {
				s.Fatalf("upgrade %d with %v was %s, and broke %q\nchanges %v\nfrom %v\nto   %v\n%s", i, flags, outcome, rule, history, before, after, out)
			} else if err != nil && !strings.Contains(out, "conflict") && !strings.Contains(out, "denied the request") && outcome != "refused" {
				s.Fatal(err)
			}
		}
		if s.Log(outcomes); outcomes["passed"] == 0 || outcomes["refused"] == 0 {
			s.Error("these upgrades test too little")
		}
	})
}
