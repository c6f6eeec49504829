//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// age makes a StatefulSet an hour old. Only etcd takes such an edit.
func (s space) age(name string) {
	s.Helper()
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{env.EtcdURL}, Logger: zap.NewNop()})
	s.check(err)
	defer etcd.Close()
	var sts appsv1.StatefulSet
	s.check(s.get(name, &sts))
	sts.APIVersion, sts.Kind, sts.ResourceVersion, sts.CreationTimestamp = "apps/v1", "StatefulSet", "", metav1.NewTime(time.Now().Add(-time.Hour))
	data, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), &sts)
	s.check(err)
	_, err = etcd.Put(s.Context(), "/registry/statefulsets/"+s.ns+"/"+name, string(data))
	s.check(err)
}

// deployed makes the Deployment a, with pods that are all ready.
func (s space) deployed(replicas int) {
	s.Helper()
	s.apply("%s", workload{kind: "Deployment", name: "a", replicas: replicas})
	s.eventually(func() error {
		var errs []error
		for _, pod := range s.podsOf("a") {
			errs = append(errs, s.start(&pod, '.'))
		}
		var d appsv1.Deployment
		return errors.Join(errors.Join(errs...), s.get("a", &d), differ(replicas, int(d.Status.ReadyReplicas)))
	})
}

func (s space) podsOf(group string) []corev1.Pod {
	var pods corev1.PodList
	s.check(admin.List(s.Context(), &pods, client.InNamespace(s.ns), client.MatchingLabels{"group": group}))
	return pods.Items
}

const deployments = "workloads: {kind: Deployment, name: a}, "

func ordinals(start int) string {
	return fmt.Sprintf(`patch sts/a --type=merge -p {"spec":{"ordinals":{"start":%d}}}`, start)
}

func TestMajorityRemembersMembersThatLeft(t *testing.T) {
	s := parallel(t)
	s.running("a", ".......")
	s.role("floor: 3, scaleDown: {maxStep: 1, keepReady: Majority}")
	for _, row := range []string{"......", ".....", "...."} {
		s.grants("a", 3, int32(len(row)))
		s.play("a", row)
	}
	s.grants("a", 3, 4, "a majority of 7", "3 that left still count")
	s.refused("scale sts/a --replicas=3", "a majority of 7", "confirm-scale=4-to-3")
	s.contains(s.kubectl("plimsoll explain a --replicas 3"), "a majority of 7")
	s.confirm("4-to-3")
	s.kubectl("scale sts/a --replicas=3")
}

func TestAChangeOfOrdinalsIsAStepDown(t *testing.T) {
	t.Parallel()
	for role, refusal := range map[string]string{
		"floor: 3": "floor of 3", "directWrites: Clamp, scaleDown: {allow: Never}": "never scales down", "scaleDown: {keepReady: Majority}": "a majority of 3",
	} {
		t.Run(role, func(t *testing.T) {
			s := parallel(t)
			s.running("a", "...")
			s.role(role)
			s.refused(ordinals(3), "spec.ordinals.start: a change from 0 to 3 keeps 0 of 3 pods", refusal)
		})
	}
	t.Run("the lowest pods go", func(t *testing.T) {
		s := parallel(t)
		s.running("a", "..x")
		s.role("scaleDown: {keepReady: Majority}")
		s.refused(ordinals(1), "1 ready of the 2")
		s.play("a", "x..")
		s.kubectl(ordinals(1))
	})
	t.Run("a confirmation is for one change", func(t *testing.T) {
		s := parallel(t)
		s.running("a", "...")
		s.role("scaleDown: {allow: Confirmed}")
		s.refused(ordinals(1), "confirm-scale=3-to-2")
		s.confirm("3-to-2")
		s.kubectl(ordinals(1))
		s.refused(ordinals(2), "has been used")
	})
}

func TestANewGroupIsAStepUp(t *testing.T) {
	s := parallel(t)
	s.role("scaleUp: {allow: Confirmed}")
	s.running("a", "...")
	s.running("b", ".")
	s.age("a")
	out, _ := s.try(workload{name: "c", replicas: 3}.String(), "create", "-f", "-")
	s.contains(out, "scales up only if a person confirms it", "the annotation plimsoll.io/confirm-scale: 0-to-3")
	s.apply("%s", workload{name: "c", replicas: 3, confirm: "0-to-3"})

	s.kubectl("scale sts/b --replicas=0")
	s.refused("scale sts/b --replicas=2", "A count of 1 would pass now")
	s.kubectl("scale sts/b --replicas=1")
}

func TestComingBackSmallerIsAStepDown(t *testing.T) {
	s := parallel(t)
	s.running("a", ".....")
	s.role("scaleDown: {allow: Confirmed}")
	s.confirm("5-to-0")
	s.kubectl("scale sts/a --replicas=0")
	s.play("a", "")
	s.refused("scale sts/a --replicas=1", "a last had 5 replicas", "A count of 5 would pass now", "confirm-scale=0-to-1")
	s.kubectl("scale sts/a --replicas=5 --dry-run=server")
	s.role("hardLimit: 4, scaleDown: {allow: Confirmed}")
	s.kubectl("scale sts/a --replicas=4 --dry-run=server")
	s.confirm("0-to-1")
	s.kubectl("scale sts/a --replicas=1")
}

func TestAnUnfinishedStepUpCanBeUndone(t *testing.T) {
	s := parallel(t)
	s.running("a", "...")
	s.role("removal: Confirmed, scaleDown: {allow: Never, keepReady: Majority}")
	s.kubectl("scale sts/a --replicas=6")
	s.play("a", "....uu")
	s.acted("r")
	// The fourth pod has been a member, whatever it is now.
	s.play("a", "...xuu")
	s.refused("scale sts/a --replicas=3", "never scales down", "A count of 4 would pass now")
	s.kubectl("scale sts/a --replicas=4")

	s.apply("%s", workload{name: "b", replicas: 2, pods: true})
	s.kubectl("delete sts/b")
	s.running("c", ".")
	s.refused("delete sts/c", "confirmed as 1-to-0")
}

func TestHelmRollsBackAStepUpThatFails(t *testing.T) {
	s := parallel(t)
	chart := func(replicas int) string {
		return s.chart(workload{name: "a", replicas: replicas, pods: true}.String())
	}
	s.role("scaleDown: {allow: Confirmed}")
	s.release("install", "product", chart(3))
	s.play("a", "...")
	out, _ := env.Run(t.Context(), "", "helm", "upgrade", "product", chart(5), "-n", s.ns, "--rollback-on-failure", "--timeout=15s")
	s.contains(out, "has been rolled back")
	s.hasCounts(3)
}

func TestAStuckRolloutHoldsADeployment(t *testing.T) {
	s := parallel(t)
	s.deployed(10)
	s.role(deployments + "scaleDown: {whenSettled: true}")
	s.kubectl("set image deployment/a main=v2")
	s.eventually(func() error {
		var unschedulable int
		for _, pod := range s.podsOf("a") {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
			if pod.Spec.NodeName == "" && admin.Status().Update(t.Context(), &pod) == nil {
				unschedulable++
			}
		}
		return differ(5, unschedulable)
	})
	s.grants("a", 8, 10, "only when it is settled")
}

func TestWhatIsNotSettled(t *testing.T) {
	t.Parallel()
	const settled = "scaleDown: {whenSettled: true}, scaleUp: {whenSettled: true}"
	t.Run("old pods under OnDelete", func(t *testing.T) {
		s := parallel(t)
		s.running("a", "...")
		s.role(settled)
		s.kubectl(`patch sts/a --type=merge -p {"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}`)
		s.kubectl("set image sts/a main=v2")
		s.play("a", "...")
		s.grants("a", 2, 3, "OnDelete")
	})
	t.Run("a paused Deployment", func(t *testing.T) {
		s := parallel(t)
		s.deployed(3)
		s.role(deployments + settled)
		s.kubectl("rollout pause deployment/a")
		s.kubectl("set image deployment/a main=v2")
		s.awaitRefusal("scale deployment/a --replicas=2", "a is paused")
	})
	t.Run("minReadySeconds", func(t *testing.T) {
		s := parallel(t)
		s.running("a", "...")
		s.role(settled)
		s.kubectl(`patch sts/a --type=merge -p {"spec":{"minReadySeconds":3600}}`)
		s.kubectl(fmt.Sprintf(`patch pod/a-0 --subresource=status -p {"status":{"conditions":[{"type":"Ready","lastTransitionTime":%q}]}}`, time.Now().UTC().Format(time.RFC3339)))
		s.awaitRefusal("scale sts/a --replicas=2", "pod a-0 has not been ready for its minReadySeconds")
		s.awaitRefusal("scale sts/a --replicas=4", "minReadySeconds")
	})
	t.Run("an operator's resource that changes more than a count", func(t *testing.T) {
		s := parallel(t)
		s.counted = true
		s.running("a", "...")
		s.role(settled)
		const lower = `patch search/product --type=json -p [{"op":"add","path":"/spec/nodeSets/0/count","value":2}`
		s.refused(lower+`,{"op":"add","path":"/spec/version","value":"2"}]`, "this write also changes other fields of Search product")
		s.refused(lower+`,{"op":"add","path":"/spec/nodeSets/0/master","value":true}]`, "also changes other fields")
		s.kubectl(lower + `,{"op":"add","path":"/spec/nodeSets/-","value":{"name":"new","count":0}}]`)
	})
}

func TestPodsLeaveAnIntervalApart(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: 4})
	s.play("a", "....")
	s.play("a", "xx..")
	s.role("scaleDown: {maxStep: 1, interval: 3s}")
	s.grants("a", 1, 3)
	// Under OrderedReady, pod 3 stays for as long as pod 0 is not ready.
	for first := time.Now(); time.Since(first) < 5*time.Second; time.Sleep(200 * time.Millisecond) {
		s.grants("a", 1, 3, "have yet to leave")
	}
	released := time.Now()
	s.play("a", "...")
	s.eventually(func() error { return differ(int32(2), s.scaler("a").Set(t.Context(), 1).Spec.Replicas) })
	if waited := time.Since(released); waited < 3*time.Second {
		t.Errorf("the next step came after %s", waited)
	}
}

func TestARolloutAboveAHardLimitIsAFinding(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{kind: "Deployment", name: "a", replicas: 1})
	s.role(deployments + "hardLimit: 1")
	s.awaitFindings("SurgeAboveLimit ", "raises the number of pods to 2", "{type: Recreate}")
	s.awaitEvent("ScalingRole/r", "SurgeAboveLimit")
	s.kubectl(`patch deployment/a --type=merge -p {"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`)
	s.awaitFindings("")
}

func TestOrphanAndCreateIsAStepFromTheLastCount(t *testing.T) {
	t.Parallel()
	for role, c := range map[string]struct {
		row      string
		replicas int
		refusal  string
	}{
		"scaleDown: {allow: Never}":        {".uu..", 3, "never scales down"},
		"scaleDown: {keepReady: Majority}": {".uu..", 3, "a majority of 5"},
		"floor: 3":                         {".....", 1, "floor of 3"},
		"hardLimit: 3":                     {"...uu", 6, "hard limit of 3"},
	} {
		t.Run(role, func(t *testing.T) {
			s := parallel(t)
			s.running("a", c.row)
			s.role(role)
			s.kubectl("delete sts/a --cascade=orphan")
			for i, state := range c.row {
				if state == 'u' {
					s.kubectl(fmt.Sprint("delete pod a-", i))
				}
			}
			out, _ := s.try(workload{name: "a", replicas: c.replicas, pods: true}.String(), "create", "-f", "-")
			s.contains(out, "denied the request", c.refusal)
			s.apply("%s", workload{name: "a", replicas: 5, pods: true})
		})
	}
}
