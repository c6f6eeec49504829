//go:build pods

package pods

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

func TestEtcdLosesItsQuorumAboveAFloor(t *testing.T) {
	s := parallel(t)
	db := s.etcd(5)
	s.role("etcd", "floor: 3")
	thaw := db.freezeMember("etcd-1")
	s.check(db.write())

	s.grants("etcd", 3, 3)
	s.eventually(func() error { return mentions(fmt.Sprint(db.write()), "etcdserver: no leader") })

	// The frozen member was all that the three lacked.
	thaw()
	s.eventually(db.write)
}

func TestEtcdKeepsItsQuorumUnderKeepReady(t *testing.T) {
	s := parallel(t)
	db := s.etcd(5)
	s.role("etcd", "floor: 3, scaleDown: {keepReady: Majority}")
	// No write is tried twice, and one that fails makes the test fail.
	stop := s.repeat(db.write)
	db.freezeMember("etcd-1")
	pods := s.recordPods()

	const cause = "pod etcd-1 is not ready, so 3 would leave 2 ready of the 3 that a majority of "
	s.refused("scale statefulset etcd --replicas=3", cause+"5 needs")
	s.equal("5", s.kubectl("get statefulset etcd --output=jsonpath={.spec.replicas}"))

	// A Scaler goes as far as it safely can, and no further however often it is asked.
	s.grants("etcd", 3, 4, cause+"5 needs")
	s.grants("etcd", 3, 4, cause)
	pods.is("etcd-4 leaves", "etcd-4 is gone")
	// Not even a confirmation would help, so the message goes by the pods that are there.
	s.grants("etcd", 3, 4, cause+"4 needs")
	stop()
	s.check(db.write())

	// Nobody has told etcd, so those writes needed every one of the three members that still run.
	members, err := db.client.MemberList(t.Context())
	s.check(err)
	s.equal(5, len(members.Members))
}

func TestAnEtcdOfSevenCannotBeWalkedToThree(t *testing.T) {
	s, own := begin(t), plimsoll(t)
	db := s.etcd(7)
	// The manual's recipe, with an interval that a test can wait out.
	s.role("etcd", "floor: 3, scaleDown: {maxStep: 1, interval: 2s, whenSettled: true, keepReady: Majority}, scaleUp: {maxStep: 1, whenSettled: true}")
	stop := s.repeat(db.write)
	insist := func(until ...string) {
		s.eventually(func() error {
			s.refused("scale statefulset etcd --replicas=3", "denied the request")
			return mentions(s.scaler("etcd").Set(t.Context(), 3).Warning, until...)
		})
	}
	insist("granted 5")
	leader, _ := own.leader()
	own.kubectl("delete pod " + leader.Name)
	own.leader()
	insist("granted 4", "a majority of 7")
	s.awaitPods("app=etcd", 4)
	for settled := time.Now(); time.Since(settled) < 6*time.Second; {
		insist("granted 4", "a majority of 7")
	}
	s.equal("4", s.kubectl("get statefulset etcd --output=jsonpath={.spec.replicas}"))
	stop()
	s.check(db.write())

	s.refused("scale statefulset etcd --replicas=3", "confirm-scale=4-to-3")
	for _, name := range []string{"etcd-6", "etcd-5", "etcd-4", "etcd-3"} {
		s.eventually(func() error { return db.remove(name) })
	}
	s.kubectl("annotate statefulset etcd plimsoll.io/confirm-scale=4-to-3")
	s.eventually(func() error { return differ(int32(3), s.scaler("etcd").Set(t.Context(), 3).Spec.Replicas) })
	s.awaitPods("app=etcd", 3)
	s.eventually(db.write)
}

// remove takes a member out of etcd's own list.
func (q quorum) remove(name string) error {
	ctx, cancel := context.WithTimeout(q.Context(), 10*time.Second)
	defer cancel()
	list, err := q.client.MemberList(ctx)
	for i := 0; err == nil && i < len(list.Members); i++ {
		if list.Members[i].Name == name {
			_, err = q.client.MemberRemove(ctx, list.Members[i].ID)
		}
	}
	return err
}

// quorum is an etcd in pods, and a client of etcd-0.
type quorum struct {
	space
	client *clientv3.Client
}

const etcdImage = "etcd:test"

var (
	loadEtcd = sync.OnceValue(func() error { return env.LoadProgram(context.Background(), etcdImage, env.Bin("etcd")) })
	// quorums numbers them, so that each has addresses of its own.
	quorums atomic.Int32
)

// memberServices gives each pod of a StatefulSet a Service, since there is no DNS. Its address is the result and then its ordinal.
func (s space) memberServices(name string, members, port, other int) (prefix string) {
	s.Helper()
	prefix = fmt.Sprint("10.96.0.", quorums.Add(1))
	var services string
	for i := range members {
		services += fmt.Sprintf(`
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s-%[2]d}
spec:
  clusterIP: %[3]s%[2]d
  publishNotReadyAddresses: true
  selector: {statefulset.kubernetes.io/pod-name: %[1]s-%[2]d}
  ports: [{name: one, port: %[4]d}, {name: other, port: %[5]d}]
`, name, i, prefix, port, other)
	}
	s.apply("%s", services)
	return prefix
}

// The election timeout is five times the default, so that a busy machine causes no election.
const etcdStatefulSet = `
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: etcd}
spec:
  replicas: %[4]d
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: etcd}}
  template:
    metadata: {labels: {app: etcd}}
    spec:
      terminationGracePeriodSeconds: 2
      volumes: [{name: data, emptyDir: {}}]
      containers:
        - name: etcd
          image: %[3]q
          volumeMounts: [{name: data, mountPath: /data}]
          env: [{name: INDEX, valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}}]
          args:
            - --name=etcd-$(INDEX)
            - --data-dir=/data/etcd
            - --unsafe-no-fsync
            - --election-timeout=5000
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --advertise-client-urls=http://%[1]s$(INDEX):2379
            - --initial-advertise-peer-urls=http://%[1]s$(INDEX):2380
            - --initial-cluster=%[2]s
            - --listen-metrics-urls=http://0.0.0.0:2381
          ports: [{containerPort: 2381}, {name: client, containerPort: 2379}]
          readinessProbe: {httpGet: {port: 2379, path: /readyz}, periodSeconds: 1, timeoutSeconds: 4, failureThreshold: %[5]d}
`

// etcd starts a quorum, and returns once all its members are ready and etcd-0 leads them.
func (s space) etcd(members int) quorum { s.Helper(); return s.etcdWith(members, 2) }

// etcdWith says how many readiness probes must fail before the kubelet reports that.
func (s space) etcdWith(members, failures int) quorum {
	s.Helper()
	s.check(loadEtcd())
	prefix := s.memberServices("etcd", members, 2379, 2380)
	var peers []string
	for i := range members {
		peers = append(peers, fmt.Sprintf("etcd-%[2]d=http://%[1]s%[2]d:2380", prefix, i))
	}
	s.apply("%s", fmt.Sprintf(etcdStatefulSet, prefix, strings.Join(peers, ","), etcdImage, members, failures))

	var clients []*clientv3.Client
	for _, pod := range s.awaitPods("app=etcd", members) {
		client, err := clientv3.New(clientv3.Config{Endpoints: []string{pod.Status.PodIP + ":2379"}, Logger: zap.NewNop()})
		s.check(err)
		s.Cleanup(func() { _ = client.Close() })
		clients = append(clients, client)
	}
	// Writes pause for an election whenever a leader is lost, and no rule on counts can prevent that.
	// So the member that leads is one that neither freezes nor leaves.
	s.eventually(func() error {
		ctx, cancel := context.WithTimeout(s.Context(), 20*time.Second)
		defer cancel()
		first, err := clients[0].Status(ctx, clients[0].Endpoints()[0])
		if err != nil || first.Leader == first.Header.MemberId {
			return err
		}
		for _, client := range clients[1:] {
			// All but the leader refuse.
			_, _ = client.MoveLeader(ctx, first.Header.MemberId)
		}
		return fmt.Errorf("member %x leads, and not etcd-0", first.Leader)
	})
	return quorum{s, clients[0]}
}

// freezeMember returns once the kubelet has noticed, since Plimsoll knows only what the kubelet reports.
func (q quorum) freezeMember(name string) (thaw func()) {
	q.Helper()
	thaw = q.freeze(q.pod(name))
	q.eventually(func() error { return differ(false, ready(q.pod(name))) })
	return thaw
}

func (q quorum) write() error {
	// The pause keeps a loop of writes from taking the processor away from the node.
	time.Sleep(50 * time.Millisecond)
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(context.Background()), 10*time.Second)
	defer cancel()
	_, err := q.client.Put(ctx, "key", "value")
	return err
}
