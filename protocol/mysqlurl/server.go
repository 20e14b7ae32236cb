package mysqlurl

import (
	"fmt"
	"hash/crc32"
)

// ServerVariables selects, as names and values, the variables that Server needs.
const ServerVariables = `SHOW GLOBAL VARIABLES WHERE Variable_name IN ('hostname', 'port', 'server_uuid', 'server_id', 'server_uid', 'datadir')`

// Server spells a server as schemas.Identity.Server, for a tap and a target alike. MariaDB has no server_uuid, and most
// installations have the same server_id. So it gets a checksum of its data directory and of server_uid, which comes from its network card.
func Server(variables map[string]string, mariadb bool) string {
	address := variables["hostname"] + ":" + variables["port"]
	if !mariadb {
		return address + "/" + variables["server_uuid"]
	}
	return fmt.Sprintf("%s/%s/%08x", address, variables["server_id"], crc32.ChecksumIEEE([]byte(variables["server_uid"]+variables["datadir"])))
}
