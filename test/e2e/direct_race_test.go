//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

var rounds = flag.Int("rounds", 20, "How many rounds of racing writes to run.")

// atOnce runs some writes at the same instant.
func atOnce(n int, write func(i int)) {
	start := make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { <-start; write(i) })
	}
	close(start)
	wg.Wait()
}

func (s space) sum() (sum int) {
	for _, n := range s.counts() {
		sum += n
	}
	return sum
}

// Every round begins at 2, 2, 2 and asks for 0 everywhere, or for 5 and a fourth group. So the sum
// only moves one way in a round, and where it ends is as far as it went.
func TestSumHoldsAcrossDirectWritesScalersAndCreations(t *testing.T) {
	s := alone(t)
	s.groups(2, 2, 2)
	s.role("floor: 4, hardLimit: 9")
	scalers := s.throughEach(asEditor)
	before := make([]float64, len(env.Replicas))
	denied := func(r *cluster.Replica) float64 {
		n, err := r.Metric(t.Context(), "plimsoll_scale_requests_total", map[string]string{"outcome": "denied"})
		s.check(err)
		return n
	}
	for i, r := range env.Replicas {
		before[i] = denied(r)
	}
	for round := range *rounds {
		target := int32(round % 2 * 5)
		atOnce(3+round%2, func(i int) {
			switch name := string(rune('a' + i)); i {
			case 3:
				_, _ = s.applyAs("test", workload{name: name, replicas: 3}.String())
			case round / 2 % 4:
				scalers[round/8%2].Scaler(s.ns, name).Set(t.Context(), target)
			default:
				s.direct(name).Set(t.Context(), target)
			}
		})
		if sum := s.sum(); sum < 4 || sum > 9 || sum == 6 {
			t.Fatalf("round %d ends at %v, which is outside the bounds or unchanged", round, s.counts())
		}
		s.check(client.IgnoreNotFound(admin.Delete(t.Context(), s.parse(workload{name: "d"}.String()))))
		s.eventually(func() error {
			for _, name := range []string{"a", "b", "c"} {
				// Through the Scalers, 2 would be taken for a put-back.
				s.direct(name).Set(t.Context(), 2)
			}
			return differ([]int{2, 2, 2}, s.counts())
		})
	}
	for i, r := range env.Replicas {
		if denied(r) == before[i] {
			t.Errorf("replica %d refused no write", i)
		}
	}
}

func TestGeneratedNamesKeepTheSum(t *testing.T) {
	s := parallel(t)
	s.groups(2)
	s.role("hardLimit: 6")
	create := func(replicas int) error {
		obj := s.parse(workload{name: "b", replicas: replicas}.String())
		obj.SetName("")
		obj.SetGenerateName("b-")
		return admin.Create(t.Context(), obj)
	}
	atOnce(2, func(int) { _ = create(3) })
	s.hasCounts(2, 3)
	// The creation's room is not counted twice.
	s.kubectl("scale sts/a --replicas=3")
}

func TestHPAsOnTheWorkloadsKeepTheSum(t *testing.T) {
	s := parallel(t)
	for _, name := range []string{"a", "b", "c"} {
		s.apply("%s", workload{name: name, replicas: 1, pods: true})
	}
	s.role("hardLimit: 7")
	sum := s.watchSum()
	s.dial("broken")
	for _, name := range []string{"a", "b", "c"} {
		s.temporary("%s", strings.Replace(hpa("apiVersion: apps/v1, kind: StatefulSet, name: "+name, 1, 3), "{name: h}", "{name: "+name+"}", 1))
	}
	s.dial(3)
	s.awaitEvent("ScalingRole/r", "ScaleRefused", "hard limit of 7")
	s.eventually(func() error { return differ(7, s.sum()) })
	_, most := sum()
	s.equal(7, most)
}

func TestAWriteThatIsDeniedLaterFreesItsRoom(t *testing.T) {
	s := parallel(t)
	s.groups(2, 2)
	s.role("hardLimit: 6")
	// A policy would deny it before the guard is called, and another webhook does so at the same time.
	s.webhook("Validating", "statefulsets, statefulsets/scale", "object.metadata.name == 'a' && object.spec.replicas == 4", admission.Denied("it says no"))
	// A dry run takes no room.
	s.awaitRefusal("scale sts/a --replicas=4", "says no")
	s.kubectl("scale sts/b --replicas=4 --dry-run=server")

	for range 3 {
		s.fails(s.direct("a").Set(t.Context(), 4), http.StatusForbidden, "says no")
	}
	var stored ledger.Ledger
	s.check(s.get("r", &stored))
	s.equal(1, len(stored.Direct))
	s.fails(s.direct("b").Set(t.Context(), 4), http.StatusForbidden, "a change that is in flight")
	s.grants("b", 4, 2, "a change that is in flight")
	s.eventually(func() error { return s.direct("b").Set(t.Context(), 4).Err })
	s.hasCounts(2, 4)
}

func TestARoleWithOneGroupWritesItsLedgerOnce(t *testing.T) {
	s := parallel(t)
	s.groups(3)
	s.role("floor: 1, hardLimit: 90")
	calls := s.calls()
	s.kubectl("scale sts/a --replicas=2")
	s.equal(0, calls("write", "/ledgers"))
	s.grants("a", 4, 4)
	s.equal(1, calls("write", "/ledgers"))
	// A step up is reserved while the replica's watch has yet to bring the last.
	count := 4
	s.eventually(func() error {
		before := calls("write", "/ledgers")
		count += 2
		s.kubectl(fmt.Sprint("scale sts/a --replicas=", count-1))
		s.grants("a", int32(count), int32(count))
		return differ(before, calls("write", "/ledgers"))
	})
}

func TestASlowWriteToALoneGroupLeavesRoomForASecond(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ kind, resource, by string }{
		{"StatefulSet", "statefulsets", "the guard"}, {"StatefulSet", "statefulsets", "a Scaler"}, {"Deployment", "deployments", "the guard"},
	} {
		t.Run(c.kind+" through "+c.by, func(t *testing.T) {
			s := parallel(t)
			s.apply("%s", workload{kind: c.kind, name: "a", replicas: 1})
			s.role(fmt.Sprintf("workloads: {kind: %s, selector: {matchLabels: {role: r}}}, hardLimit: 8", c.kind))
			s.apply("%s", workload{kind: c.kind, name: "a", replicas: 2})

			held, release := make(chan struct{}, 9), make(chan struct{})
			s.hook("Validating", c.resource+"/scale", "object.spec.replicas == 8", func(req admission.Request) admission.Response {
				if *req.DryRun {
					return admission.Denied("it is ready")
				}
				held <- struct{}{}
				<-release
				return admission.Allowed("")
			})
			s.awaitRefusal("scale "+c.resource+"/a --replicas=8", "it is ready")
			target, slow := scaleclient.New(env.Admin).Of("apps/v1", c.resource, s.ns, "a"), make(chan struct{})
			if c.by == "a Scaler" {
				target = s.scaler("a")
			}
			go func() { defer close(slow); target.Set(t.Context(), 8) }()
			<-held
			// The guard may have judged the write a moment later than the other webhook, and either may then be refused.
			_, refused := s.applyAs("test", workload{kind: c.kind, name: "b", replicas: 6}.String())
			close(release)
			<-slow
			counts := s.kubectl("get " + c.resource + " -o jsonpath={.items[*].spec.replicas}")
			if counts != "2 6" && (refused == nil || counts != "8") {
				t.Fatalf("the counts are %s, and the creation got: %v", counts, refused)
			}
			// The fence has left no manager behind, with which this would conflict.
			if refused == nil {
				_, err := s.try(workload{kind: c.kind, name: "a", replicas: 1}.String(), "apply", "--server-side", "--field-manager=test", "-f", "-")
				s.check(err)
			}
		})
	}
}

func TestASyncOfEveryGroupGetsThereByRetrying(t *testing.T) {
	s := parallel(t)
	sync := func(a, b, c int) error {
		_, err := s.try(chartOf(workload{name: "a", replicas: a}, workload{name: "b", replicas: b}, workload{name: "c", replicas: c}), "apply", "-f", "-")
		return err
	}
	s.check(sync(4, 1, 1))
	s.role("floor: 5, hardLimit: 9")
	sum := s.watchSum()
	s.contains(fmt.Sprint(sync(0, 3, 2)), "floor of 5")
	s.eventually(func() error { return sync(0, 3, 2) })
	s.hasCounts(0, 3, 2)
	if least, most := sum(); least < 5 || most > 9 {
		t.Errorf("the sum went from %d to %d", least, most)
	}
}

// manyPools registers so many Pools in one role with some bounds, under the chart's default timeout. It returns what names them.
func (s space) manyPools(groups, replicas int, bounds string) (name func(int) string) {
	s.Helper()
	s.check(env.Install(s.Context(), "guard: {timeoutSeconds: 3}"))
	s.Cleanup(func() { s.check(env.Install(context.Background())) })
	name = func(i int) string { return fmt.Sprint("g", i) }
	for i := range groups {
		s.apply("%s", workload{kind: "Pool", name: name(i), replicas: replicas})
	}
	s.Cleanup(func() { s.check(admin.Delete(context.Background(), s.parse(roleManifest("r", "")))) })
	s.role("workloads: {apiVersion: test.plimsoll.io/v1, kind: Pool, selector: {matchLabels: {role: r}}}, autoscaling: Forbidden, " + bounds)
	s.awaitListed("r")
	return name
}

func TestABurstOfValidWritesIsStored(t *testing.T) {
	s := alone(t)
	const groups = 300
	name := s.manyPools(groups, 1, "hardLimit: 600")
	pools := dynamic.NewForConfigOrDie(env.Admin).Resource(schema.GroupVersionResource{Group: "test.plimsoll.io", Version: "v1", Resource: "pools"}).Namespace(s.ns)
	atOnce(groups, func(i int) {
		if _, err := pools.Patch(t.Context(), name(i), types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`), metav1.PatchOptions{}, "scale"); err != nil {
			t.Errorf("a valid write failed in spite of client-go's retries: %v", err)
		}
	})
	s.awaitRole("r", func(status plimsoll.ScalingRoleStatus) error { return differ(int64(2*groups), status.Replicas) })
}

func TestASlowClusterOpensNothing(t *testing.T) {
	s := parallel(t)
	for _, name := range []string{"a", "b", "c"} {
		s.apply("%s", workload{name: name, replicas: 3})
	}
	s.namedRole("a", "workloads: {name: a}, floor: 3")
	s.namedRole("b", "workloads: {name: b}, floor: 3, enforcement: Audit")
	before := s.metric("plimsoll_guard_undecided_total", nil)
	s.intercept(func(w http.ResponseWriter, r *http.Request, apiserver http.Handler) {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
			return
		}
		apiserver.ServeHTTP(w, r)
	})
	var answers [3]scaleclient.Answer
	atOnce(3, func(i int) { answers[i] = s.direct(string(rune('a'+i))).Set(t.Context(), 1) })
	s.fails(answers[0], http.StatusTooManyRequests, "role a", "Send it again")
	s.contains(answers[1].Warning, "could not check this write")
	s.equal("", answers[2].Warning)
	s.hasCounts(3, 1, 1)
	s.equal(true, s.metric("plimsoll_role_refusals_total", map[string]string{"namespace": s.ns, "outcome": "undecided"}) >= 2)
	if n := s.metric("plimsoll_guard_undecided_total", nil) - before; n < 2 {
		t.Errorf("%g answers were counted", n)
	}
}
