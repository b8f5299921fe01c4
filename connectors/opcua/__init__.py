"""OPC UA, through asyncua: reading a control, and writing to one."""
