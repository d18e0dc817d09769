<?xml version="1.0" encoding="UTF-8"?>
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <processing-directives>
    <overwrite-existing-data>true</overwrite-existing-data>
  </processing-directives>
  <schedule>
    <!-- 每日结算 -->
    <job>
      <name>settle</name>
      <group>billing</group>
      <description>结算</description>
      <job-class>com.example.SettleJob</job-class>
      <durability>true</durability>
      <recover>true</recover>
      <job-data-map>
        <entry><key>region</key><value>east &amp; west</value></entry>
        <entry><key>db.password</key><value>hunter2</value></entry>
      </job-data-map>
    </job>
    <trigger>
      <cron>
        <name>weekdays</name>
        <job-name>settle</job-name>
        <job-group>billing</job-group>
        <start-time>2130-01-01T08:00:00</start-time>
        <cron-expression>0 0 18 ? * 2-6</cron-expression>
        <time-zone>Europe/Berlin</time-zone>
      </cron>
    </trigger>
    <trigger>
      <cron>
        <name>weekends</name>
        <job-name>settle</job-name>
        <job-group>billing</job-group>
        <cron-expression><![CDATA[0 0 12 ? * 1,7]]></cron-expression>
        <time-zone>Europe/Berlin</time-zone>
      </cron>
    </trigger>
    <trigger>
      <calendar-interval>
        <name>monthly</name>
        <job-name>settle</job-name>
        <job-group>billing</job-group>
        <priority>8</priority>
        <calendar-name>holidays</calendar-name>
        <job-data-map><entry><key>region</key><value>all</value></entry></job-data-map>
        <start-time>2130-01-31T09:00:00+08:00</start-time>
        <misfire-instruction>MISFIRE_INSTRUCTION_DO_NOTHING</misfire-instruction>
        <repeat-interval>1</repeat-interval>
        <repeat-interval-unit>MONTH</repeat-interval-unit>
      </calendar-interval>
    </trigger>
    <job>
      <name>Clean up</name>
      <job-class>org.quartz.jobs.NativeJob</job-class>
      <job-data-map>
        <entry><key>command</key><value>/opt/clean.sh</value></entry>
        <entry><key>parameters</key><value>--key hunter2</value></entry>
      </job-data-map>
    </job>
    <trigger>
      <simple>
        <name>often</name>
        <job-name>Clean up</job-name>
        <repeat-count>-1</repeat-count>
        <repeat-interval>90000</repeat-interval>
      </simple>
    </trigger>
  </schedule>
</job-scheduling-data>
