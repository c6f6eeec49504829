//go:build bench

// Package bench measures Plimsoll through kube-apiserver, against the alternatives.
package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// The guard does not see the namespaces of the alternatives, so that each is measured by itself.
const (
	plain, validated, mutated, copied, agreed, matched = "plain", "validated", "mutated", "copied", "agreed", "matched"
	registered                                         = "registered"
)

var unguarded = []string{plain, validated, mutated, copied, agreed, matched}

type rig struct {
	*testing.B
	cluster *cluster.Cluster
	admin   client.Client
	// person is not in system:masters, which would skip authorization.
	hpa, person scaleclient.Client
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func start(b *testing.B, values ...string) *rig {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	r := &rig{B: b}
	r.check(plimsoll.AddToScheme(scheme.Scheme))
	var err error
	// Without controllers, no pods are made and nothing but Plimsoll uses the processors.
	r.cluster, err = cluster.Start(b.Context(), cluster.Options{Dir: b.TempDir(), NoControllers: true, CRDs: cluster.SearchCRD, Values: append([]string{
		cluster.SearchValues,
		fmt.Sprintf("{guard: {excludedNamespaces: [%s]}, extraArgs: [--profiling]}", strings.Join(unguarded, ", ")),
	}, values...)})
	r.check(err)
	b.Cleanup(r.cluster.Stop)
	r.admin, err = client.New(r.cluster.Admin, client.Options{})
	r.check(err)
	r.hpa = scaleclient.New(r.cluster.User("system:serviceaccount:kube-system:horizontal-pod-autoscaler"))
	r.person = scaleclient.New(r.cluster.User("person"))
	_, err = r.cluster.Run(b.Context(), "", "kubectl", "create", "clusterrolebinding", "person", "--clusterrole=cluster-admin", "--user=person")
	r.check(err)
	for _, name := range append(unguarded, registered) {
		r.namespace(name)
	}
	return r
}

// asPlimsoll returns a client whose writes the guard does not see.
func (r *rig) asPlimsoll() client.Client {
	c, err := client.New(r.cluster.User("system:serviceaccount:"+cluster.Namespace+":plimsoll", "system:masters"), client.Options{})
	r.check(err)
	return c
}

func (r *rig) namespace(name string) {
	r.check(r.admin.Create(r.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Minute); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting for", what)
		}
	}
}

// each does something n times, a few at once.
func (r *rig) each(n int, do func(ctx context.Context, i int) error) {
	group, ctx := errgroup.WithContext(r.Context())
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	r.check(group.Wait())
}

// statefulSet has a pod template like those that operators of data products make: three
// containers, each with a start script, 15 variables and 6 mounts. The words are random, so
// that it compresses no better than theirs.
func statefulSet(namespace, name, role string) *appsv1.StatefulSet {
	word := func() string { return fmt.Sprintf("w%x", rand.Uint32()) }
	labels := map[string]string{
		"role": role, "app.kubernetes.io/name": "product", "app.kubernetes.io/instance": role, "app.kubernetes.io/component": "worker",
		"app.kubernetes.io/role-group": name, "app.kubernetes.io/managed-by": "operator", "app.kubernetes.io/version": "3.4.1",
	}
	var pod corev1.PodSpec
	for i := range 6 {
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: fmt.Sprint("volume-", i), VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name + "-" + word()}},
		}})
	}
	for i := range 3 {
		var script strings.Builder
		for range 24 {
			fmt.Fprintf(&script, "cp -RL /product/mount/%s /product/config/%s\n", word(), word())
		}
		size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("2Gi")}
		c := corev1.Container{
			Name: fmt.Sprint("container-", i), Image: "registry.example/product:3.4.1", Command: []string{"/bin/bash", "-c"}, Args: []string{script.String()},
			Resources: corev1.ResourceRequirements{Requests: size, Limits: size}, Ports: []corev1.ContainerPort{{ContainerPort: 9000 + int32(i)}},
		}
		for range 15 {
			c.Env = append(c.Env, corev1.EnvVar{Name: "PRODUCT_" + word(), Value: "/product/" + word() + "/" + word()})
		}
		for _, volume := range pod.Volumes {
			c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: "/product/mount/" + volume.Name})
		}
		pod.Containers = append(pod.Containers, c)
	}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: pod},
		},
	}
}

// autoscaled gives a Deployment like a StatefulSet, and an HPA for it.
func autoscaled(like *appsv1.StatefulSet) (*appsv1.Deployment, *autoscalingv2.HorizontalPodAutoscaler) {
	return &appsv1.Deployment{ObjectMeta: like.ObjectMeta, Spec: appsv1.DeploymentSpec{Replicas: like.Spec.Replicas, Selector: like.Spec.Selector, Template: like.Spec.Template}},
		&autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: *like.ObjectMeta.DeepCopy(), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			MaxReplicas: 10, ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: like.Name},
		}}
}

// generalEntries are the values that enforce the two general entries in the namespaces with the label covered.
const generalEntries = `
products:
  any-stateful: &options {enforcement: Enforce, namespaceSelector: {matchLabels: {covered: "true"}}}
  any-autoscaled: *options
`

func (r *rig) cover(namespace string) {
	patch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"covered": "true"}}}`))
	r.check(r.admin.Patch(r.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, patch))
}

// scalingRole has a floor of 3.
func scalingRole(namespace, name string) *plimsoll.ScalingRole {
	return &plimsoll.ScalingRole{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: plimsoll.ScalingRoleSpec{
			Workloads:   plimsoll.Workloads{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"role": name}}},
			Autoscaling: plimsoll.AutoscalingAllowed, Bounds: plimsoll.Bounds{Floor: 3, HardLimit: new(int32(100))},
		},
	}
}

// calls counts kube-apiserver's requests for what Plimsoll reads and writes, by their verbs.
func (r *rig) calls(verbs ...string) (total float64) {
	page, err := r.cluster.Kube.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(r.Context())
	r.check(err)
	// The page is large, and parsing it for each sum would take longer than what is measured.
	lines := slices.DeleteFunc(strings.SplitAfter(string(page), "\n"), func(line string) bool { return !strings.Contains(line, "apiserver_request_total") })
	// Events in the core group are left out, since they only announce a new leader. So is the probe, which is a dry run.
	for resource, group := range map[string]string{
		"statefulsets": "apps", "scalingroles": "plimsoll.io", "scalerrecords": "internal.plimsoll.io", "ledgers": "internal.plimsoll.io", "events": "events.k8s.io",
	} {
		for _, verb := range verbs {
			n, err := cluster.Sum([]byte(strings.Join(lines, "")), "apiserver_request_total", map[string]string{"group": group, "resource": resource, "verb": verb, "dry_run": ""})
			r.check(err)
			total += n
		}
	}
	return total
}

// hostCPU is the processor time that kube-apiserver has had, in seconds.
func (r *rig) hostCPU() float64 {
	process, err := procfs.NewProc(r.cluster.APIServer().PID())
	r.check(err)
	stat, err := process.Stat()
	r.check(err)
	return stat.CPUTime()
}

var writes = []string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}

// settle waits until nothing has been written for two seconds.
func (r *rig) settle() {
	last := -1.0
	r.await("quiet", func() bool {
		time.Sleep(2 * time.Second)
		was := last
		last = r.calls(writes...)
		return last == was
	})
}

const noTarget = -1

// report prints a figure beside its target. Missing one is a result, not a failure.
func report(measure string, figure, target float64, unit, detail string) {
	verdict := fmt.Sprintf("target %-5g met", target)
	if target == noTarget {
		verdict = "no target"
	} else if figure > target {
		verdict = fmt.Sprintf("target %-5g MISSED", target)
	}
	fmt.Printf("%-46s %7.2f %-4s %-20s %s\n", measure, figure, unit, verdict, detail)
}

// profile saves a replica's profile in the directory that PROFILES names, if it names one.
func (r *rig) profile(name, path string) {
	dir := os.Getenv("PROFILES")
	for i := 0; dir != "" && i < len(r.cluster.Replicas); i++ {
		data, err := r.cluster.Replicas[i].Get(r.Context(), "/debug/pprof/"+path)
		r.check(err)
		r.check(os.WriteFile(fmt.Sprintf("%s/%s-%d.pprof", dir, name, i), data, 0o600))
	}
}

// profileOf saves the processor profile of each replica under a probe, if profiles are asked for.
func (r *rig) profileOf(name string, load probe) {
	if os.Getenv("PROFILES") == "" {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.profile(name, "profile?seconds=5")
	}()
	for {
		select {
		case <-done:
			return
		default:
			load()
		}
	}
}
