// Package sandbox runs a simulated Kafka cluster on loopback, with switches
// that stop, kill, freeze and restart its brokers.
//
// Logs, groups, transactions, SASL and ACLs come from kfake, which has no
// notion of replication or failure. So each broker here is a proxy in front of
// the kfake node with the same ID, and the sandbox plays the controller: it
// keeps replica sets and ISRs, elects leaders, and amends kfake's answers.
//
//	client --TCP--> session --pipe--> kfake node
//	                   |                  ^
//	                   +---- Cluster -----+  leader changes
//
// # Injecting errors
//
// The sandbox installs no kfake control. Requests reach kfake, so controls and
// faults added through [Cluster.Fake] work as kfake documents them, with the
// sandbox's broker IDs. Injected error codes reach the client, and so do the
// brokers and leader hints of a response that a control has built. The
// exceptions:
//
//   - A fetch waits in the sandbox. kfake sees it with no wait and no session,
//     and again each time it is woken. Count requests with [Cluster.Observe].
//   - A partition that the sandbox refuses to write to is cut from the produce
//     request that kfake sees, and ElectLeaders arrives with no topics.
//   - ElectLeaders and DescribeQuorum take controls and top-level faults only.
//   - When a broker stands in for a failed coordinator or controller, kfake
//     sees those requests on the original node and from a superuser.
//   - kfake also sees a few requests of the sandbox's own: DescribeACLs to check
//     a client's access, ApiVersions after acks=0, DescribeConfigs after a
//     config change, a Heartbeat for a member whose join or sync is slow, and a superuser's
//     SASL exchange. Give faults their Keys.
//
// Move leaders and brokers through the sandbox only, never through kfake.
//
// # What is not simulated
//
// Replicas share one log, so nothing is ever truncated, and acks=all does not
// wait for a dead follower. Elections go on without a majority of brokers.
// There are no fetch sessions, eligible leader replicas, unclean elections or
// internal topics.
package sandbox
