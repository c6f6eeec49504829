//go:build pods && probes

package pods

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plimsoll-io/plimsoll/artifacts"
	"github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/manual"
)

// store is a real product of five members, in the StatefulSet of its name.
type store struct {
	name string
	// put returns nil only once the product has acknowledged a key, and keys reads them all back.
	put  func(key string) error
	keys func() ([]string, error)
	// drop takes the member with an ordinal out of the product's own list.
	drop func(ordinal int) error
}

func TestAskingEtcd(t *testing.T)      { s := begin(t); s.keepsItsQuorum("etcd", s.etcdStore()) }
func TestAskingNATS(t *testing.T)      { s := begin(t); s.keepsItsQuorum("NATS", s.nats()) }
func TestAskingZooKeeper(t *testing.T) { s := begin(t); s.keepsItsQuorum("ZooKeeper", s.zooKeeper()) }

func TestAskingEtcdAsItsEntryDoes(t *testing.T) {
	s := begin(t)
	s.asksInPlaceOfAConfirmation("bitnami-etcd-quorum", s.etcdStore())
}

func TestAskingNATSAsItsEntryDoes(t *testing.T) {
	s := begin(t)
	s.asksInPlaceOfAConfirmation("nats-jetstream", s.nats())
}

// asksInPlaceOfAConfirmation puts a product under the rules of one of the catalogue's templates.
func (s space) asksInPlaceOfAConfirmation(template string, db store) {
	entries, err := artifacts.Catalogue()
	s.check(err)
	var role v1alpha1.ScalingRoleSpec
	for _, entry := range entries {
		for _, t := range entry.Templates {
			if t.Name == template {
				role = t.Spec.Role
			}
		}
	}
	role.Workloads = v1alpha1.Workloads{Name: db.name}
	spec, err := json.Marshal(role)
	s.check(err)
	s.apply(`{apiVersion: plimsoll.io/v1alpha1, kind: ScalingRole, metadata: {name: entry}, spec: %s}`, spec)
	command := "scale statefulset " + db.name + " --replicas=2"
	s.says(command+" --dry-run=server", "denied the request", role.Explanation)
	for _, ordinal := range []int{4, 3, 2} {
		s.eventually(func() error { return db.drop(ordinal) })
	}
	s.says(command, "scaled")
	s.awaitPods("app="+db.name, 2)
	s.eventually(func() error { return db.put("key") })
}

// says repeats a kubectl command until its output has some parts.
func (s space) says(command string, parts ...string) {
	s.Helper()
	s.eventually(func() error { out, _ := s.try("", command); return mentions(out, parts...) })
}

// keepsItsQuorum takes a product from five members to two under its recipe, while a client writes.
func (s space) keepsItsQuorum(recipe string, db store) {
	spec, err := manual.Recipe("probes.md", recipe)
	s.check(err)
	s.role(db.name, spec)
	var mu sync.Mutex
	var acknowledged []string
	write := func() error {
		key := fmt.Sprint("k", time.Now().UnixNano())
		err := db.put(key)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = append(acknowledged, key)
		}
		return err
	}
	// A write may fail during an election, which no rule on counts can prevent.
	stop := s.repeat(func() error { time.Sleep(100 * time.Millisecond); _ = write(); return nil })
	scale := func(n int) string { return fmt.Sprintf("scale statefulset %s --replicas=%d", db.name, n) }
	const dry = " --dry-run=server"
	s.says(scale(2)+dry, "a majority of 5 needs", "A count of 3 would pass")

	s.Log("A member hangs, and its pod is still ready.")
	hung := db.name + "-1"
	thaw := s.freeze(s.pod(hung))
	s.refused(scale(3), "pod "+hung+" did not answer within")
	out, err := env.Run(s.Context(), "", "kubectl", "plimsoll", "explain", db.name, "--replicas=3", "--namespace="+s.ns)
	s.check(cmp.Or(err, mentions(out, "pod "+hung+" did not answer within", "GET http://"+s.pod(db.name+"-0").Status.PodIP, "answered")))
	s.Log(out)
	s.equal(true, ready(s.pod(hung)))
	thaw()
	s.eventually(write)

	s.Log("Two members leave without being removed.")
	s.says(scale(3), "scaled")
	s.awaitPods("app="+db.name, 3)
	s.eventually(write)
	const cause = "2 would leave 2 ready of the 3 that a majority of 5 needs; the product counts 5 members"
	s.says(scale(2)+dry, cause)
	s.grants(db.name, 2, 3, cause)
	s.says("plimsoll explain "+db.name+" --replicas=2", cause)
	s.says("plimsoll scale "+db.name+" --replicas=2 --dry-run", cause, "Asked "+hung)

	s.Log("Once the product has dropped them, the step needs no confirmation.")
	for _, ordinal := range []int{4, 3} {
		s.eventually(func() error { return db.drop(ordinal) })
	}
	s.check(mentions(s.kubectl("plimsoll scale "+db.name+" --replicas=2 --timeout=2m"), "3 to 2"))
	s.awaitPods("app="+db.name, 2)
	s.eventually(write)
	s.says(scale(1)+dry, "a majority of 3 needs")
	stop()

	s.eventually(func() error {
		stored, err := db.keys()
		lost := slices.DeleteFunc(slices.Clone(acknowledged), func(key string) bool { return slices.Contains(stored, key) })
		return cmp.Or(err, differ("", strings.Join(lost, " ")))
	})
	s.Logf("All %d acknowledged writes are there.", len(acknowledged))
}
