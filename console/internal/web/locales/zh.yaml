# Simplified Chinese, by the English text. %[2]s takes the second argument.

# Counts and times
"%s app": "%s 个应用"
"%s job": "%s 个作业"
"%s instance": "%s 个实例"
"%s shard": "%s 个分片"
"%s failover": "%s 次失效转移"
"%s of %s": "%s / %s"
"%s of %s succeeded": "%[2]s中 %[1]s 个成功"
"%s of %s done": "已完成 %s / %s"
"%s done": "已完成 %s"
"%s open, %s queued": "%s 个进行中，%s 个排队中"
"and %d more": "还有 %d 个"
"%ds": "%d 秒"
"%dm": "%d 分钟"
"%dh": "%d 小时"
"%d days": "%d 天"
"in %s": "%s后"
"%s ago": "%s前"
now: 现在
next: 下次
"took %s": "耗时 %s"
"clock %s ahead": "时钟快 %s"
"clock %s behind": "时钟慢 %s"
"Times are in %s.": "时区：%s"

# States
active: 正常
paused: 已暂停
faulted: 故障
unclaimed: 无实例声明
offline: 离线
finished: 已结束
overdue: 逾期
idle: 空闲
waiting: 等待中
running: 运行中
failing over: 转移中
parked: 已挂起
retrying: 待重试
stuck: 卡住
disabled: 已禁用
queued: 排队中
succeeded: 成功
failed: 失败
cancelled: 已取消
lost: 丢失
skipped: 已跳过
partial: 部分完成
yielded: 已让出
interrupted: 已中断
orphaned: 实例失联
killed: 已终止
gap: 记录缺失
schedule: 定时
catch up: 错过补跑
manual: 手动
retry: 重试
leader: 主节点
no leader: 无主节点
draining: 排空中
drained: 已排空
unassigned: 未分配
overridden: 已覆盖
no instance: 无实例
did not run: 未运行
etcd unreachable: etcd 不可达

# The frame
Overview: 总览
Instances: 实例
History: 历史
Alerts: 告警
Audit trail: 审计
Namespace: 命名空间
Sections: 导航
Skip to the content: 跳到正文
live: 实时
read only: 只读
Log in: 登录
Log out: 退出
Token: 令牌
That token is not valid. Check that all of it was pasted.: 令牌无效，请检查是否粘贴完整。
Use an operator's or a viewer's token. A console that was given none prints a login link when it starts.: 请使用操作员或只读令牌。未配置令牌的控制台会在启动时输出登录链接。
The console does not answer.: 控制台没有响应。
This page shows what it last heard, and reconnects by itself.: 本页显示最后收到的内容，并会自动重连。
"etcd is unreachable at %s, since %s.": "自 %[2]s 起无法连接 etcd（%[1]s）。"
This is the last known state.: 以下是最后已知的状态。
The console keeps trying, and its log gives the cause.: 控制台会持续重试，原因见其日志。
Waiting for etcd: 正在等待 etcd
"This page fills in as soon as etcd answers. To use another address, start the console with:": etcd 响应后本页会自动显示。如需使用其他地址，请在启动控制台时指定：
The console has not read etcd yet, so nothing was done.: 控制台尚未读取 etcd，未执行任何操作。
This page cannot be shown: 无法显示此页面
Not found: 未找到
There is no page at this address.: 此地址没有页面。
Back to the overview: 返回总览
Pages: 分页
First page: 第一页
Next page: 下一页
Filter: 筛选
Clear the filters: 清除筛选
all: 全部
Show all: 显示全部

# The overview
Find a job: 搜索作业
needs attention: 需要处理
Needs attention: 需要处理
No job needs attention.: 没有需要处理的作业。
No job of that name needs attention.: 没有名称匹配且需要处理的作业。
Jobs that match: 匹配的作业
No job has that in its name.: 没有名称匹配的作业。
Show all jobs: 显示全部作业
Show where: 查看位置
No apps yet: 还没有应用
An app appears here when its first executor joins this namespace.: 应用的第一个执行器加入此命名空间后，应用就会显示在这里。
"Start a service that embeds the SDK, or run:": 请启动嵌入了 SDK 的服务，或运行：
"led by %s": "主节点 %s"
No instance is alive, so nothing runs. The jobs resume when one starts.: 没有存活的实例，作业不会运行。实例启动后作业会自动恢复。
No jobs yet. They appear once an instance declares them and the app has a leader.: 还没有作业。实例声明作业且应用选出主节点后，作业就会显示。
App: 应用
Job: 作业
Schedule: 调度计划
Last run: 上次运行
None has ended yet: 尚无已结束的运行
Shards by instance: 各实例的分片
"%s, not placed yet": "%s，尚未分配"
"Shard %d": "分片 %d"
"The %s listener": "%s 监听器"
"%s on %s": "%s（实例 %s）"
View run: 查看运行

# A job
"It cannot fire:": 无法触发：
An operator has paused it. It does not fire until it is resumed.: 作业已被操作员暂停，恢复之前不会触发。
Its app has no live instance. Start one, and the job goes on.: 所属应用没有存活的实例。启动一个实例，作业即可继续。
No live instance declares this job. Deploy one that does, or delete the job.: 没有存活的实例声明此作业。请部署声明它的实例，或删除此作业。
"No instance can take its shards: they are draining or drained, or lack its labels.": 没有实例能接收它的分片：实例正在排空、已排空，或缺少所需标签。
Its app has no leader. If this lasts, check the instances' logs and clocks.: 所属应用没有主节点。如果持续如此，请检查各实例的日志和时钟。
A new shard total waits for the started runs to finish.: 新的分片总数将在已开始的运行结束后生效。
An earlier run still holds its shards. Wait for it, or kill it.: 之前的运行仍占用分片。请等待其结束，或将其终止。
Its schedule has no fire left.: 调度计划已没有后续的触发时间。
It has no schedule, and runs only when it is triggered.: 此作业没有调度计划，仅在手动触发时运行。
It is due, and has not fired. Check the log of its app's leader.: 已到触发时间但尚未触发。请查看应用主节点的日志。
A handler has not returned although its context has ended. Its shard starts nowhere else until it returns or its process ends.: 处理函数的 context 已结束，但函数仍未返回。在它返回或进程退出之前，该分片不会在别处启动。
"The balanced strategy stands in:": 暂用 balanced 策略：
Next fire: 下次触发
Next fires: 接下来的触发时间
It would fire at: 计划中的触发时间
No fire time is known.: 没有已知的触发时间。
None: 无
Unfinished runs: 未结束的运行
Last failure: 最近一次失败
Recent runs: 最近的运行
The job has not run yet.: 此作业尚未运行过。
Durations and outcomes of recent runs, the newest on the right: 最近运行的耗时与结果，最新的在右侧
Settings: 配置
"declared:": 声明值：
not set: 未设置
Shard: 分片
Shards: 分片
State: 状态
Instance: 实例
Run: 运行
Parameter: 参数
A retry keeps this parameter. To use another, trigger the job with these shards and this fire time.: 重试沿用此参数。如需更换参数，请指定这些分片和此触发时间来触发作业。
Progress: 进度
Show shards by state: 按状态显示分片
Show all shards: 显示全部分片
From shard: 起始分片
Go: 跳转
No shard to show.: 没有可显示的分片。
"owned by %s": "归属 %s"
"attempt %d": "第 %d 次尝试"
"Shard %d is owned here, and runs on %s": "分片 %d 归属此实例，正在 %s 上运行"
failed in the last run: 上次运行失败
failed over to here: 失效转移到此实例
owned here, runs elsewhere: 归属此实例，在别处运行
not on its owner: 不在归属实例上
"Shards %s to %s, left to right. A block shows the most urgent state in it, and leads to its shards.": "从左到右为分片 %s 至 %s。每格显示其中最紧急的状态，点击可查看其分片。"
The shards are placed once the app has a leader, and an instance that can run the job.: 应用选出主节点且有实例能运行此作业后，才会分配分片。

# A run
Waiting for the run: 正在等待运行开始
This page fills in as soon as the app's leader has taken the request.: 应用的主节点接收请求后，本页会自动显示。
retries an earlier run: 重试之前的运行
Source: 来源
Started: 开始时间
Duration: 耗时
First failure: 首个失败
Attempts: 执行记录
all shards: 全部分片
failed or retried: 失败或重试过
Last lines of its log: 日志的最后几行
It has not started yet.: 尚未开始。
"Next attempt:": 下次尝试：
Nothing has failed or needed a second attempt.: 没有失败或重试的记录。
Nothing started in this run.: 此次运行没有开始任何执行。
The run waits for its turn.: 此次运行正在排队。
Log: 日志
From the start: 从头查看
Follow the end: 跟踪最新
Later lines: 后续日志
No lines. What a handler writes to its shard's logger, and a script's output, appear here.: 暂无日志。处理函数写入分片 logger 的内容和脚本的输出会显示在这里。

# Lists
Fire time: 触发时间
Outcome: 结果
Details: 详情
From: 从
To: 到
"Fires skipped: %s": "跳过 %s 次触发"
"Runs of this time are missing: the journal dropped them before a console read them.": 这段时间的运行记录缺失：控制台读取之前，它们已被清理。
No run to show. Runs appear here as they start, and stay for the retention period.: 没有可显示的运行。运行开始后会显示在这里，并在保留期内一直保存。
Load: 负载
Labels: 标签
Version: 版本
Clock offset: 时钟偏差
Joined: 加入时间
"weight %d": "权重 %d"
not yet known: 暂未测得
Alert: 告警
Since: 开始于
"Not delivered yet:": 尚未送达：
No alert is active. One appears when a job fails, loses a shard, is stuck or does not run, or an app has no instance.: 当前没有告警。作业失败、丢失分片、卡住、未运行，或应用没有实例时会产生告警。
Time: 时间
Who: 操作者
Action: 操作
not done: 未执行
Nothing to show. Every change that is asked of the console is listed here, with who asked.: 暂无记录。通过控制台发起的每项变更及其操作者都会列在这里。

# Actions
Cancel: 取消
Go back: 返回
Trigger: 触发
Starts one run, after any that hold its shards. A pause does not stop it.: 启动一次运行，排在正占用分片的运行之后。暂停对它无效。
Empty for the job's own.: 留空则使用作业自身的参数。
Such as 0, 3, 8-11. Empty for all.: 例如 0, 3, 8-11。留空表示全部。
The time that handlers see. Empty for now.: 处理函数看到的时间。留空表示现在。
The run is requested.: 已提交运行请求。
Backfill: 补跑
Starts one run for each fire of the schedule in a past range, oldest first, and at most 1,000.: 为过去一段时间内的每个触发时间各启动一次运行，从最早的开始，最多 1,000 次。
The runs are requested.: 已提交补跑请求。
Pause: 暂停
The job is paused.: 作业已暂停。
Resume: 恢复
The job is resumed.: 作业已恢复。
Kill: 终止
Kill all runs: 终止全部运行
Cancels the job's open and waiting runs for good. Its schedule goes on.: 永久取消此作业进行中和排队中的运行。调度计划不受影响。
Cancels the unfinished shards for good. Those that have ended keep their results.: 永久取消未结束的分片。已结束的分片保留其结果。
Empty for the whole run.: 留空表示整次运行。
Reason: 原因
It is kept with the run.: 将随运行记录保存。
The kill is requested.: 已提交终止请求。
Retry failed shards: 重试失败的分片
The retry is requested.: 已提交重试请求。
Reset: 重置
Removes the override, so the declared value applies again.: 移除覆盖值，恢复使用声明值。
The declared value is back in force.: 已恢复为声明值。
Disable: 禁用
Runs skip the shard from now on.: 之后的运行将跳过该分片。
Enable: 启用
Runs include the shard again.: 之后的运行将重新包含该分片。
Delete: 删除
Cancels the job's runs, and forgets its overrides and checkpoints. This cannot be undone.: 取消此作业的运行，并清除其覆盖值和检查点。此操作无法撤销。
The job is being deleted.: 正在删除作业。
Drain: 排空
Its shards finish what they run, and move to the other instances. With no other, they wait.: 它的分片完成当前任务后会迁移到其他实例。没有其他实例时，分片将等待。
The instance gets no new shards.: 该实例不再接收新的分片。
Undrain: 取消排空
The instance takes shards again.: 该实例重新接收分片。
"%s is %.40q; choose one on the page.": "%s 的值 %.40q 无效，请在页面上选择。"
"%s is %.40q; use a shard's number, from 0 to 99999.": "%s 的值 %.40q 无效，请填写 0 到 99999 之间的分片编号。"
"The shards hold %.40q; list numbers and ranges, such as 0, 3, 8-11.": "分片中的 %.40q 无效，请填写编号或范围，例如 0, 3, 8-11。"
No shard is named; use a button in the job's list of shards.: 未指定分片，请使用作业分片列表中的按钮。

# The editor
Edit: 编辑
Preview: 预览
Save: 保存
The settings are saved.: 配置已保存。
What you change becomes an override, and lasts through deploys until it is reset.: 修改的内容会成为覆盖值，重新部署后依然有效，直到被重置。
Someone else has edited this job in the meantime, so nothing was saved.: 其他人刚刚修改了此作业，因此你的修改尚未保存。
Their changes are marked below, and what you typed is kept. Save again to apply it on top of theirs.: 对方的修改已在下方标出，你输入的内容已保留。再次保存即可在对方的基础上应用。
their value: 对方的值
Key of another setting: 其他配置项的键
Value of another setting: 其他配置项的值
Any other setting, by its key in the YAML file.: 其他任意配置项，键名与 YAML 文件相同。
The other setting has a value but no key; name it, or clear the value.: 其他配置项有值但没有键，请填写键名或清空该值。

# Workflows
workflow: 工作流
Workflow: 工作流
Workflows: 工作流
"%s workflow": "%s 个工作流"
"%s step": "%s 个步骤"
Step: 步骤
Steps: 步骤
"Step %s": "步骤 %s"
After: 前置步骤
pending: 待执行
blocked: 被阻断
not run: 未运行
undeclared: 未声明
earlier: 沿用
on success: 成功时
on failure: 失败时
always: 总是
latest run: 最近一次运行
as declared: 声明的结构
View steps: 查看步骤
Show steps by state: 按状态显示步骤
Show it in the graph: 在图中显示
No step to show.: 没有可显示的步骤。
No workflow to show. One appears when an instance declares it, in Go or in its YAML file.: 没有可显示的工作流。实例在 Go 代码或 YAML 文件中声明工作流后，它就会显示在这里。
A step waits for a job that no live instance declares.: 有步骤在等待一个没有存活实例声明的作业。
"Step %s waits for %s/%s.": "步骤 %s 正在等待 %s/%s。"
"Step %s would wait for %s/%s.": "步骤 %s 运行时将等待 %s/%s。"
No live instance declares that job. Start one that does, and the step goes on.: 没有存活的实例声明该作业。启动声明它的实例，步骤即可继续。
"The workflow has no step named %.80q.": "此工作流没有名为 %.80q 的步骤。"
A step leads to its run, or to its job if it has none.: 点击步骤可查看其运行；没有运行时则打开其作业。
"Above are all steps, grouped by depth. Below are those around %s; choose another to move there.": "上方是按层级分组的全部步骤，下方是 %s 附近的步骤。选择其他步骤即可跳转。"
The graph. The list of steps has the same in words.: 工作流图。步骤列表以文字给出相同的内容。
"%d more before %s": "%[2]s 之前还有 %[1]d 个步骤"
"%d more after %s": "%[2]s 之后还有 %[1]d 个步骤"
"%s and its neighbours": "%s 及其相邻步骤"
It succeeded in an earlier run.: 已在之前的运行中成功。
resumes an earlier run: 续跑之前的运行
"step “%s” of the workflow %s/%s": "工作流 %[2]s/%[3]s 的步骤 %[1]s"
An earlier run is still open. Wait for it, or kill it.: 之前的运行尚未结束。请等待其结束，或将其终止。
Starts one run, after any that is open. A pause does not stop it.: 启动一次运行，排在进行中的运行之后。暂停对它无效。
Kills the running steps and cancels the rest, even those that always run. The run can be resumed.: 终止运行中的步骤并取消其余步骤，包括“总是”执行的步骤。之后可以续跑。
Kill step: 终止步骤
Kills this step's run. The steps that do not depend on it go on.: 终止此步骤的运行。不依赖它的步骤不受影响。
Resume from failed steps: 从失败的步骤续跑
The run goes on from its failed steps.: 已从失败的步骤续跑。

# Maps
map: Map
"%s subtask": "%s 个子任务"
"Subtask %d": "子任务 %d"
Latest run: 最近一次运行
Phases: 阶段
Split: 拆分
Subtasks: 子任务
Subtask: 子任务
all subtasks: 全部子任务
Show subtasks by state: 按状态显示子任务
Reduce: 归约
It did not run.: 未运行。
There are none.: 没有子任务。
They start once the split has ended.: 拆分结束后开始。
The job has none.: 此作业没有归约。
If the job has one, it starts once every subtask has succeeded.: 如果作业有归约，将在全部子任务成功后开始。

# Delayed tasks
tasks: 延时任务
Tasks: 任务
"%s task": "%s 个任务"
"Task %s": "任务 %s"
Key: 键
Look up: 查找
Due: 到期时间
Delay: 延时
Enqueued: 入队时间
Ended: 结束时间
Attempts made: 已尝试次数
Payload: 载荷
"Payload: %s": "载荷：%s"
Show tasks by state: 按状态显示任务
No task is in this state.: 没有处于此状态的任务。
The job has no task with this key. Type the whole key; a task that ended long ago is forgotten.: 此作业没有使用该键的任务。请输入完整的键；结束已久的任务不再保留。
"It is not text. In hexadecimal:": 载荷不是文本，十六进制如下：
Only an operator sees it.: 仅操作员可见。
Enqueue: 添加任务
Adds one task, which runs when it is due.: 添加一个任务，到期时运行。
It names the task, such as order-1042.: 任务的唯一名称，例如 order-1042。
Text of at most 64 KiB.: 文本，最多 64 KiB。
From now, such as 30m or 1h30m.: 从现在算起，例如 30m 或 1h30m。
In place of a delay. With neither, it is due now.: 与延时二选一。都留空表示立即到期。
The task is enqueued.: 任务已入队。
Reschedule: 改期
Gives the task another due time, unless it has started.: 修改任务的到期时间。已开始的任务无法改期。
The task is rescheduled.: 任务已改期。
Cancel task: 取消任务
Takes the task off its list for good, unless it has started.: 将任务永久移出列表。已开始的任务无法取消。
The task is cancelled, and will not run.: 任务已取消，不会运行。
Retry: 重试
The task is back in the queue.: 任务已重新入队。
Both a delay and a due time are given; clear one.: 同时填写了延时和到期时间，请清空其中一个。
"The delay is %.40q; use a duration such as 30m or 1h30m.": "延时 %.40q 无效，请填写时长，例如 30m 或 1h30m。"
The job already has a task with this key, so nothing changed. Use another key, or look that task up.: 此作业已有使用该键的任务，未做任何更改。请换一个键，或查找该任务。
