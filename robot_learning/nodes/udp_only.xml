<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile under which publishers send to this node by UDP, not through shared memory.
     After a kill, they can go on writing to the shared memory of the node that died.
     The second locator keeps it in reach of this machine's nodes when an address goes. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <participant profile_name="udp_only" is_default_profile="true">
      <rtps>
        <defaultUnicastLocatorList>
          <locator>
            <udpv4/>
          </locator>
          <locator>
            <udpv4>
              <address>127.0.0.1</address>
            </udpv4>
          </locator>
        </defaultUnicastLocatorList>
        <!-- For bursts. Linux grants up to net.core.rmem_max. -->
        <listenSocketBufferSize>4194304</listenSocketBufferSize>
        <!-- ROS matches types by name. The lookup thread of Fast DDS 3 can crash a node that
             leaves while it is still meeting others. -->
        <propertiesPolicy>
          <properties>
            <property>
              <name>fastdds.type_propagation</name>
              <value>registration_only</value>
            </property>
          </properties>
        </propertiesPolicy>
      </rtps>
    </participant>
  </profiles>
</dds>
